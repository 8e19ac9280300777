"""StylizedNeRF: one function of position and style code, learned together with the decoder."""
