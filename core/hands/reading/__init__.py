"""The file formats behind `handcue.hands.reader`."""
