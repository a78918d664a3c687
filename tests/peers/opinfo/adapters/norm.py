from ..check import Check, Difference

NO_CHANNELS = Difference(
    "PyTorch skips its checks of an empty input, even one without a dim for channels",
    lambda case: case.input.shape == (0,) and case.we_refuse("[batch, channels, ...]"),
)

CHECKS = [Check("batch_norm", differences=[NO_CHANNELS])]
