"""The encoder, the transformation, the decoder, and painting points with them."""
