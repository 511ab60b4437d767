"""Support vector regression of numbers, such as ppm or a bacterial count: selection, training and live use."""
