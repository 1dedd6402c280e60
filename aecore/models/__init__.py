"""The network, its bottlenecks, loss terms and input corruptions.

A reading order. Each module imports only from those below it.

    anomaly_score how unusual an example is, from its residual and its code
    weights       the shapes and the initial values of a network's weights
    network       the forward pass: corrupt, encode, apply the bottleneck, decode
    bottlenecks   what the decoder receives: the code itself, a sample from a posterior, or tokens
    loss_terms    the terms of the loss: when each is active, its weight, value and label
    flow          a learned prior, which carries noise onto the codes
    quantisation  tokens and their codebook
    outputs       the tensors that a forward pass returns
    layers        the encoder, decoder and classifier layers
    corruptions   the noise that a denoising autoencoder learns to remove
    categorical   the softmax and the cross-entropy of a table's categorical columns
    losses        the loss formulas, as pure functions of tensors
    kernels       faster equivalents of a few Torch operations, and `batched_kernels` for many runs
"""
