"""Small pictures for people to look at."""

import imageio.v3 as imageio
import numpy as np
from numpy.typing import NDArray


def encode_jpeg(rgb: NDArray[np.uint8]) -> bytes:
    """From (h, w, 3). Chroma is kept at full size, since colour is what previews are judged on."""
    return imageio.imwrite("<bytes>", rgb, plugin="pillow", extension=".jpg", quality=90, subsampling=0)
