"""The words for the mistakes that can turn up in more than one exercise."""

WRONG_AXIS = "The wrong axis. Each row is one sample, so work along its classes, with dim=1."
NO_AXIS = "No axis is given, so the whole batch is taken as one sample. Use dim=1."
KEEPDIM = (
    "An (n,) against (n, classes) broadcast, which lines each row's value up with a column. "
    "Use keepdim=True."
)
TWICE = "Softmax is applied twice. PyTorch's cross-entropy takes logits, and applies it itself."
SUM = "A sum in place of a mean. Divide by the number of samples."
BROADCAST = "An (n, 1) against (n,) broadcast, which makes an (n, n) table of every pair."
NO_MAXIMUM = "No maximum is subtracted, so exp overflows. Subtract each row's largest logit first."
ONE_MAXIMUM = (
    "One maximum for the whole batch, so exp rounds a lower row to all zeros. "
    "Subtract each row's own maximum."
)
NOT_MAXIMUM = (
    "Something other than the maximum is subtracted, so exp overflows when a row's logits are far "
    "apart. Subtract each row's largest."
)
LOG_OF_ZERO = (
    "The log of zero: a probability rounds to 0, and adding a small number to it "
    "only caps the loss. Use log p = logit − log Σ exp(logits), and never compute p."
)
NO_ZERO_GRAD = (
    "A missing zero_grad: backward() adds to .grad, so each step also repeats the earlier ones."
)
CLASSES_FROM_Y = (
    "The number of classes is taken from y, but a batch need not hold every class. "
    "Take it from the logits' shape, and pass it to one_hot as num_classes."
)
ONE_ROW = "A batch of one sample has lost an axis. Is there a squeeze() without a dim?"
