"""What an op can say of itself: the contract for other people's ops."""
