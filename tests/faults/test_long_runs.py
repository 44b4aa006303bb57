"""Nothing grows with the number of steps, however often shapes change."""

import sys

import pytest

import gradpy


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_and_caches_level_off(run):
    run("""
        import functools, gc, random, resource, sys

        import gradpy
        import gradpy.nn.functional as F
        from gradpy.backends.registry import gpu_backend

        cached = (each for each in gc.get_objects() if isinstance(each, type(functools.cache(abs))))
        caches = [each for each in cached if str(each.__module__).startswith("gradpy")]
        weight = gradpy.randn(4, 8, requires_grad=True)
        optimizer = gradpy.optim.Adam([weight])
        shapes = [(batch, length) for batch in range(2, 52) for length in range(2, 42)]
        random.Random(0).shuffle(shapes)

        def train(steps):
            for step in steps:
                batch, length = shapes[step]
                optimizer.param_groups[0]["lr"] = 1 / (100 + step)
                optimizer.zero_grad()
                scores = gradpy.randn(batch, length, 4).mean(1) @ weight
                F.cross_entropy(scores, gradpy.tensor([step % 4] * batch)).backward()
                optimizer.step()
            del scores
            gradpy.cuda.synchronize()
            kernels = gpu_backend().driver.pipeline.cache_info().misses
            unbounded = [each.cache_info().currsize for each in caches if each.cache_info().maxsize is None]
            resident = int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
            allocated = gradpy.cuda.memory_allocated()
            # Python itself keeps thousands of spare tuples and attribute names, more or fewer by luck.
            in_cycles = gc.collect()
            getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
            return kernels, unbounded, sys.getallocatedblocks(), resident, allocated, in_cycles

        train(range(1))
        gc.disable()  # memory must return without it
        early, late = train(range(1, 1400)), train(range(1400, 2000))
        kernels, blocks, resident = (late[i] - early[i] for i in (0, 2, 3))
        print(early, late)
        assert len(caches) > 20 and late[1] == early[1] and late[4] == early[4]
        assert kernels <= 4 and blocks < 2000 + 2000 * kernels and resident < (8 + 4 * kernels) * 2**20
        assert late[5] <= 500 * kernels, "only compiling a kernel may leave cycles"
    """)


def test_the_pool_lets_go_of_sizes_that_do_not_return():
    gradpy.cuda.empty_cache()
    gradpy.cuda.reset_peak_memory_stats()
    for step in range(1, 2001):
        gradpy.empty(step * 2**11)  # never touched; keeping each size would take over 350 MiB
        assert gradpy.cuda.memory_reserved() <= 4 * gradpy.cuda.max_memory_allocated() + 64 * 2**20
    gradpy.cuda.empty_cache()
