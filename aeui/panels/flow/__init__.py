"""The Lab's flow: one example on its way through the encoder, the code and the decoder."""
