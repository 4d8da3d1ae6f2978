"""Pickled arrays, new and old."""

import base64
import pickle

import numpy as np
import pytest

import twinfold as tw
from support import DTYPES, assert_same, data, host


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_pickle_keeps_every_bit(dtype, device):
    values = data(1, (3, 5), dtype, special=True)
    copy = pickle.loads(pickle.dumps(tw.asarray(values, device=device).T[::-1]))
    assert_same(host(copy), values.T[::-1])


def test_a_pickle_of_version_1_opens():
    stored = base64.b64decode(
        "gASVwAAAAAAAAACMEnR3aW5mb2xkLl9waWNrbGluZ5SMB3Jlc3RvcmWUk5QoSwGMFm51bXB5Ll9jb3JlLm11bHRpYXJyYXmU"
        "jAxfcmVjb25zdHJ1Y3SUk5SMBW51bXB5lIwHbmRhcnJheZSTlEsAhZRDAWKUh5RSlChLAUsBSwOGlGgGjAVkdHlwZZSTlIwC"
        "aTKUiYiHlFKUKEsDjAE8lE5OTkr/////Sv////9LAHSUYolDBgEAAgADAJR0lGKMA2NwdZSJdJRSlC4="
    )
    assert_same(np.asarray(pickle.loads(stored)), np.array([[1, 2, 3]], "int16"))
