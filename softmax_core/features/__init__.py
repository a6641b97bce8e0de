"""Fixed transformations of images, which give the softmax layer more to work with than pixels."""
