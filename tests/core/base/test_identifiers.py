import numpy as np

from adaptation_core.base.identifiers import digest


def test_arrays_of_the_same_numbers_in_other_shapes_have_other_hashes():
    numbers = np.arange(6.0)
    shapes = [(6,), (2, 3), (3, 2), (1, 6), (6, 1), (1, 2, 3)]
    assert len({digest(numbers.reshape(shape)) for shape in shapes}) == len(shapes)
    assert digest(np.array(1.0)) != digest(np.array([1.0]))


def test_a_hash_does_not_depend_on_the_layout_in_memory():
    matrix = np.arange(6).reshape(2, 3)
    assert digest(matrix) == digest(np.asfortranarray(matrix, dtype=np.float64))
