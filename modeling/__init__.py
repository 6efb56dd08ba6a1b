"""Networks and losses: tensors in, tensors out, no files and no network.

Every network takes a normalised RGB batch, N x 3 x H x W.
"""
