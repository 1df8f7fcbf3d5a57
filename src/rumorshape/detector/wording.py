from rumorshape.features import show as show
