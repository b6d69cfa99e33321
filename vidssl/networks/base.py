"""What training and rendering ask of any network."""

from collections.abc import Sequence

from torch import Tensor, nn

from vidssl.networks.evidence import Evidence, Layout


class Network(nn.Module):
    """From the evidence that it selects to an answer."""

    layout: Layout
    inputs: tuple[int, int]
    """The fine and the coarse channels that it selects."""
    reach: int
    """No coarse pixel further away than this affects the answer."""
    multiple = 1
    """Tiles of a picture must begin at multiples of this."""
    reads_guides = False
    loss = "calibrated"
    """The one that it is trained by, unless the preset names another."""

    def select(self, evidence: Evidence) -> Evidence:
        return evidence

    def at_working_size(self, pictures: Tensor) -> Tensor:
        """Whole views or answers, scaled as it wants them."""
        return pictures

    def own_part(self, answer: Tensor) -> Tensor:
        """What it is to give of an answer at its working size."""
        return answer

    def note_errors(self, errors: Tensor) -> None:
        """Each labelled tile's root mean squared error, for a network that cannot estimate its own."""


class Assembly(nn.Module):
    """The networks that a model stores for a task."""

    @property
    def student(self) -> Network:
        """The one that the method trains."""
        raise NotImplementedError

    @property
    def assistants(self) -> Sequence[Network]:
        """Those that learn from the references alone, beforehand."""
        return ()


class Solo(Assembly):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    @property
    def student(self) -> Network:
        return self.network
