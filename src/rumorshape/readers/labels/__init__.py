"""Tables of labels and of stories."""
