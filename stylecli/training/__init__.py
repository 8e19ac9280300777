"""Making the weights from photos and paintings."""
