import pytest
import torch
from torch.nn import functional as F

from vidssl.networks.unet import UNet


@pytest.mark.parametrize("stride", [2, 3, 4])
def test_the_head_is_a_pixel_shuffle_both_ways(stride):
    """Saved weights rest on the order of the head's channels."""
    net, heads = UNet(2, 1, 3, stride, (8, 8)), []
    torch.nn.init.normal_(net.head.weight)
    net.head.register_forward_hook(lambda layer, inputs, output: heads.append(output))
    outputs = net.outputs(net.features(torch.rand(2, 2, 5 * stride, 7 * stride), torch.rand(2, 1, 5, 7), 1))
    expected, pull = F.pixel_shuffle(heads[0], stride), torch.rand_like(outputs)
    torch.testing.assert_close(outputs, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each, heads[0], pull) for each in (outputs, expected)))
