"""Small trees that fit better than greedy ones: the best, with a proof, or good ones by beam search."""
