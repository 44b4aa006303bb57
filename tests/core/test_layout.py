"""Equal layouts are one object, however they were made."""

import copy
import gc
import pickle
import threading
import weakref

import numpy as np

import gradpy
from gradpy.core import layout
from gradpy.core.layout import Layout, contiguous


def forget_recent():
    layout._interned.cache_clear()


def test_a_layout_stays_the_only_one_after_the_caches_have_dropped_it():
    kept = Layout(gradpy.int8, (3, 977), (977, 1))
    forget_recent()
    others = [
        Layout(gradpy.int8, gradpy.Size([3, 977]), (np.int64(977), True), 0),
        contiguous(gradpy.int8, (3, 977)),
        kept.replace(offset=5).replace(offset=0),
        kept.permute([1, 0]).permute([-1, -2]),
        copy.deepcopy(kept),
        pickle.loads(pickle.dumps(kept)),
    ]
    assert all(each is kept for each in others)


def test_the_first_spelling_does_not_leak_into_other_tensors():
    made = Layout(gradpy.int8, gradpy.Size([np.int64(983)]), (True,), np.int32(2))
    assert type(made.shape) is tuple and {*map(type, (*made.shape, *made.strides, made.offset))} == {int}


def test_an_unused_layout_is_freed():
    fields = gradpy.int8, (991,), (7,), 1
    gone = weakref.ref(Layout(*fields))
    forget_recent()
    assert gone() is None and fields not in layout._alive


def test_a_layout_that_is_made_again_while_the_collector_frees_it():
    class Cycle:
        pass

    fields, again = (gradpy.int8, (1009,), (3,), 1), []
    gc.collect()
    cycle = Cycle()
    watcher = weakref.ref(cycle, lambda _: again.append(Layout(*fields)))
    cycle.parts = cycle, Layout(*fields)
    forget_recent()
    del cycle
    gc.collect()
    forget_recent()
    assert watcher() is None and again[0] is Layout(*fields)


def test_threads_get_the_same_layouts():
    found = []

    def make():
        found.append([Layout(gradpy.int8, (997,), (1,), offset) for offset in range(20_000)])

    threads = [threading.Thread(target=make) for _ in range(4)]
    for each in threads:
        each.start()
    for each in threads:
        each.join()
    assert found == [found[0]] * 4
