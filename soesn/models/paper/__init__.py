"""Lee & Loo's SO-ConvESN."""
