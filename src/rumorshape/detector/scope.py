from rumorshape.detector import OK as OK
