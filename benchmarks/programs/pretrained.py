"""The PyTorch programs that `libraries.py` runs, one in a process. Each prints its figures as JSON."""

import json
import statistics
import sys
import threading
import time
from collections.abc import Callable

import psutil
import torch
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer, LlamaForCausalLM

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CHAT, ENCODER = "HuggingFaceTB/SmolLM2-135M-Instruct", "sentence-transformers/all-MiniLM-L6-v2"


def timed(work: Callable[[], list], repeats: int) -> dict:
    result, times = work(), []  # the first call compiles the kernels
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return {"result": result, "seconds": statistics.median(times)}


def generate(dtype: torch.dtype) -> dict:
    """32 tokens after a prompt of 37."""
    tokenizer = AutoTokenizer.from_pretrained(CHAT)
    model = AutoModelForCausalLM.from_pretrained(CHAT, dtype=dtype).to(DEVICE)
    chat = [{"role": "user", "content": "What is the capital of France?"}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt").to(DEVICE)
    options = {"min_new_tokens": 32, "max_new_tokens": 32, "do_sample": False}
    return timed(lambda: model.generate(**prompt, **options)[0, -32:].tolist()[:6], repeats=2)


def fine_tune() -> dict:
    """An AdamW step on 16 texts of 64 tokens, with dropout."""
    model = AutoModelForSequenceClassification.from_pretrained(ENCODER).to(DEVICE)
    tokens = (torch.arange(16 * 64).view(16, 64) * 7 % 9000 + 1000).to(DEVICE)
    labels, optimizer = (torch.arange(16) % 2).to(DEVICE), torch.optim.AdamW(model.parameters(), lr=2e-5)
    with torch.no_grad():
        features = model.bert(tokens).last_hidden_state.abs().mean((1, 2)).tolist()
    model.train()

    def step() -> list:
        loss = model(tokens, labels=labels).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return [loss.item(), model.classifier.bias.tolist()]  # the second read waits for the update

    return timed(step, repeats=3) | {"result": features}


def peak(load: Callable[[], torch.nn.Module]) -> dict:
    """What the process gains, but for the file's mapped pages. A software adapter's memory is part of it."""
    torch.ones(8, device=DEVICE).bfloat16().float().tolist()  # starts the driver
    process, done, samples = psutil.Process(), threading.Event(), []

    def sample() -> None:
        while not (samples and done.wait(0.001)):
            memory = process.memory_info()
            samples.append(memory.rss - getattr(memory, "shared", 0))

    (watcher := threading.Thread(target=sample)).start()
    model = load()
    torch.cuda.synchronize()
    done.set()
    watcher.join()
    return {"peak": (max(samples) - samples[0]) / sum(each.nbytes for each in model.parameters())}


JOBS = {
    "generate": lambda: generate(torch.float32),
    "generate in bfloat16": lambda: generate(torch.bfloat16),
    "fine-tune": fine_tune,
    "load": lambda: peak(lambda: LlamaForCausalLM.from_pretrained(CHAT)),
    "load to the GPU": lambda: peak(lambda: LlamaForCausalLM.from_pretrained(CHAT, device_map=DEVICE)),
    "load and move": lambda: peak(lambda: LlamaForCausalLM.from_pretrained(CHAT).to(DEVICE)),
    "load as float32": lambda: peak(lambda: LlamaForCausalLM.from_pretrained(CHAT, dtype=torch.float32)),
    "load as float32 and move": lambda: peak(
        lambda: LlamaForCausalLM.from_pretrained(CHAT, dtype=torch.float32).to(DEVICE)
    ),
}

if __name__ == "__main__":
    print(json.dumps(JOBS[sys.argv[1]]()))
