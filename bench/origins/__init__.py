"""Each model as its own project builds it or, where that does not install, in plain PyTorch."""
