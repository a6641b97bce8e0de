"""The built-in image data sets: what they are called, where they live and how to recognise them."""

from dataclasses import dataclass

# All three sets use these names, so only a file's content tells which set it belongs to.
FILE_NAMES = (
    "train-labels-idx1-ubyte",
    "t10k-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "train-images-idx3-ubyte",
)


@dataclass(frozen=True)
class Source:
    title: str
    torchvision_name: str
    classes: tuple[str, ...]  # torchvision's, repeated here as importing it takes seconds
    # For each file, the SHA-256 of its unpacked bytes, which survives recompression. Where the
    # makers' archive is all that has a published checksum, that is given instead.
    checksums: tuple[str, ...]
    extra_mirrors: tuple[str, ...]
    preparation: str = "character"

    def mirrors(self) -> list[str]:
        from torchvision import datasets

        return [*self.extra_mirrors, *getattr(datasets, self.torchvision_name).mirrors]


_FASHION = "T-shirt/top,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot"
_DIGITS = "zero,one,two,three,four,five,six,seven,eight,nine"

SOURCES = {
    "fashion-mnist": Source(
        "Fashion-MNIST",
        "FashionMNIST",
        tuple(_FASHION.split(",")),
        (
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
        ),
        ("https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",),
        "garment",
    ),
    "mnist": Source(
        "MNIST",
        "MNIST",
        tuple(f"{digit} - {word}" for digit, word in enumerate(_DIGITS.split(","))),
        (
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
        ),
        ("https://storage.googleapis.com/cvdf-datasets/mnist/",),
    ),
    "kmnist": Source(
        "KMNIST",
        "KMNIST",
        ("o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"),
        (
            "md5:e144d726b3acfaa3e44228e80efcd344",
            "md5:7320c461ea6c1c855c0b718fb2a4b134",
            "md5:5c965bf0a639b31b8f53240b1b52f4d7",
            "md5:bdb82020997e1d708af4cf47b453dcf7",
        ),
        (
            "https://codh.rois.ac.jp/kmnist/dataset/kmnist/",
            # Swift for TensorFlow's copy of the same archives, for when their makers' host is down.
            "https://storage.googleapis.com/s4tf-hosted-binaries/datasets/KMNIST/",
        ),
    ),
}
