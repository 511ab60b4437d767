"""One reader for each way of laying out a data set. `enose.io.datasets.assemble.LAYOUTS` lists them."""
