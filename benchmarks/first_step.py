"""Print the seconds from importing gradpy to the end of the CNN's first step."""

import time


def main() -> None:
    start = time.perf_counter()
    import models

    import gradpy

    model = models.build(gradpy, "cnn")
    optimizer = gradpy.optim.Adam(model.parameters())
    images, labels = (gradpy.tensor(each) for each in models.batch("cnn"))
    gradpy.nn.functional.cross_entropy(model(images), labels).backward()
    optimizer.step()
    gradpy.accelerator.synchronize()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
