"""The steps of the decoder: learning a layout, making frames under it, and timing them."""
