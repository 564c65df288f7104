"""The stand-in for a tensor."""

import itertools

import numpy as np
import pytest
import triton
import wavefit
import wavefit.triton as wt


def test_a_tensor_answers_what_wrappers_ask():
    tensor = wt.Tensor("float8_e4m3fnuz", 3, 32)
    assert tensor.dtype == triton.language.float8e4b8
    assert (tensor.numel(), tensor.size(), tensor.size(-1)) == (96, (3, 32), 32)
    assert (tensor.stride(), tensor.T.stride(), tensor.T.shape) == ((32, 1), (1, 32), (32, 3))
    assert tensor.is_contiguous() and not tensor.T.is_contiguous()
    assert tensor.contiguous() is tensor and tensor.T.contiguous().stride() == (3, 1)
    assert tensor.transpose(-1, 0).stride() == tensor.permute(-1, 0).stride() == (1, 32)


@pytest.mark.parametrize("shape", [(-1,), (6, 4), (2, -1), (4, 6), (2, 2, 6), (1, 4, 1, 2, 3), (3, 2, 2, 2, 1)])
def test_views_have_the_strides_that_numpy_gives(shape):
    def steps(sizes, strides):
        return [(size, stride if size > 1 else None) for size, stride in zip(sizes, strides, strict=True)]

    for order in itertools.permutations(range(4)):
        array, tensor = np.zeros((2, 1, 3, 4), np.int8).transpose(order), wt.Tensor("int8", 2, 1, 3, 4).permute(order)
        expected, found = array.reshape(shape), tensor.reshape(*shape)
        assert tensor.is_contiguous() == array.flags.c_contiguous
        assert steps(found.shape, found.stride()) == steps(expected.shape, expected.strides)
        if np.shares_memory(array, expected):
            assert tensor.view(shape).untyped_storage() is found.untyped_storage() is tensor.untyped_storage()
        else:
            with pytest.raises(wavefit.Error, match="use `reshape`"):
                tensor.view(shape)


def test_what_is_no_shape_or_order_is_refused():
    tensor = wt.Tensor("float16", 4, 6)
    for shape in [(5, -1), (-1, -1, 24), (-4, -6), (0, -1)]:
        with pytest.raises(wavefit.Error, match="cannot take the shape"):
            tensor.reshape(shape)
    with pytest.raises(wavefit.Error, match="no order of 2 dimensions"):
        tensor.permute(0, 0)
