"""From a file to a cropped field, and from a heat map to an overlay."""
