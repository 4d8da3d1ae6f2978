"""New arrays and conversions: their dtypes, shapes and layouts."""

import numpy as np
import pytest

import twinfold as tw
from support import find_device, run_python


def test_a_copy_of_a_broadcast_array_has_numpys_layout():
    stretched = np.broadcast_to(np.ones((3, 4)), (2, 3, 4))
    for function in np.copy, np.zeros_like, np.negative, lambda x: x.astype("int8"):
        assert function(tw.asarray(stretched)).strides == function(stretched).strides


def test_the_other_byte_order_is_made_by_numpy_or_refused():
    values = np.array([1, 2], "int32")
    assert np.astype(tw.asarray(values), ">i4").tobytes() == values.astype(">i4").tobytes()
    assert tw.asarray(values).astype(">i4").tobytes() == values.astype(">i4").tobytes()
    with pytest.raises(tw.UnsupportedError, match=">i4"):
        tw.zeros(2, ">i4")


def test_another_shape_like_an_array_takes_no_memory():
    assert tw.ones_like(np.ones(1), shape=(10**6, 10**6))[5, 5] == 1


def test_a_numpy_scalar_stays_a_scalar_through_astype():
    flag = tw.astype(np.float32(2), "bool")
    flag += np.arange(3)
    assert np.asarray(flag).tolist() == [1, 2, 3]


@pytest.mark.parametrize("k", [-(2**70), -3, -2, 3, 4, 2**70])
def test_the_diagonal_of_eye_may_be_any_distance_away(k):
    assert np.asarray(tw.eye(3, 4, k=k, device="cpu")).tolist() == np.eye(3, 4, k=k).tolist()


def test_numbers_and_lists_go_where_they_are_needed_whatever_the_default_device(gpu_kind):
    source = f"""
        import numpy as np, twinfold as tw
        from support import find_device

        gpu, rng = find_device({gpu_kind!r}), tw.random.default_rng(1)
        print(tw.array_equal(np.ones(2), [1, 1]), rng.uniform([0, 1], 2).device == gpu)
        print(rng.normal([0, 1], device="cpu").device)
    """
    default = str(find_device(gpu_kind))
    assert run_python(source, TWINFOLD_DEVICE=default).split() == ["True", "True", "cpu"]
