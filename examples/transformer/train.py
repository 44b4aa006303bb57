"""Train a character-level GPT on a text file, and sample from it."""

import argparse
import sys
from pathlib import Path
from unicodedata import normalize

from tqdm import trange

import gradpy
import gradpy.nn.functional as F
from gradpy import Tensor, nn, optim


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        batch, length, width = x.shape
        q, k, v = self.qkv(x).view(batch, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4).unbind()
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.out(mixed.transpose(1, 2).reshape(batch, length, width))


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention = nn.Sequential(nn.LayerNorm(width), SelfAttention(width, heads))
        self.mlp = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 4 * width, bias=False),
            nn.ReLU(),
            nn.Linear(4 * width, width, bias=False),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(x)
        return x + self.mlp(x)


class GPT(nn.Module):
    """Predicts the character after each position, from up to `context` characters."""

    def __init__(self, alphabet: str, context: int, width: int, heads: int, layers: int) -> None:
        super().__init__()
        self.alphabet, self.context = alphabet, context
        self.characters = nn.Embedding(len(alphabet), width)
        self.positions = nn.Embedding(context, width)
        self.blocks = nn.Sequential(*(Block(width, heads) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, len(alphabet))
        for table in self.characters, self.positions:
            nn.init.normal_(table.weight, std=0.2)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.characters(tokens) + self.positions(gradpy.arange(tokens.size(1)))
        return self.head(self.norm(self.blocks(x)))


def encode(text: str, alphabet: str) -> Tensor:
    codes = {character: code for code, character in enumerate(alphabet)}
    if unknown := set(text) - set(codes):
        raise ValueError(f"the training text has none of these characters: {''.join(sorted(unknown))!r}")
    return gradpy.tensor([codes[character] for character in text])


def loss_on(model: GPT, x: Tensor, y: Tensor) -> Tensor:
    return F.cross_entropy(model(x).flatten(0, 1), y.flatten())


@gradpy.no_grad()
def evaluate(model: GPT, tokens: Tensor) -> float:
    windows = tokens.unfold(0, model.context + 1, model.context)
    total = sum(loss_on(model, batch[:, :-1], batch[:, 1:]) * len(batch) for batch in windows.split(128))
    return float(total) / len(windows)


@gradpy.no_grad()
def sample(model: GPT, prompt: Tensor, length: int, temperature: float) -> str:
    tokens = prompt.unsqueeze(0)
    for _ in range(length):
        logits = model(tokens[:, -model.context :])[:, -1]
        tokens = gradpy.cat([tokens, gradpy.multinomial(F.softmax(logits / temperature, dim=-1), 1)], dim=1)
    return "".join(model.alphabet[code] for code in tokens[0].tolist())


def train(model: GPT, training: Tensor, validation: Tensor, args: argparse.Namespace) -> None:
    optimizer = optim.AdamW(model.parameters(), lr=args.lr, betas=(0.9, 0.99), weight_decay=0.1)
    # The rate rises for the first twentieth of the steps, and falls to zero over the second half.
    scheduler = optim.lr_scheduler.LambdaLR(
        optimizer, lambda done: min(20 * (done + 1) / args.steps, 1, 2 * (1 - done / args.steps))
    )

    scaler = gradpy.GradScaler(enabled=args.amp)

    @gradpy.compile(disable=not args.compile)
    def step(x: Tensor, y: Tensor) -> Tensor:
        optimizer.zero_grad()
        with gradpy.autocast(x.device.type, enabled=args.amp):
            loss = loss_on(model, x, y)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        return loss

    windows = training.unfold(0, model.context + 1, 1)
    progress = trange(1, args.steps + 1, desc="training", unit="step")
    for done in progress:
        batch = windows[gradpy.randint(len(windows), (args.batch_size,))]
        loss = step(batch[:, :-1], batch[:, 1:])
        scheduler.step()
        if done % 10 == 0:
            progress.set_postfix_str(f"loss {loss.item():.3f}", refresh=False)
        if done % args.eval_every == 0 or done == args.steps:
            progress.write(f"validation loss: {evaluate(model, validation):.3f}")


def read(path: Path, encoding: str, context: int) -> str:
    advice = "Name its encoding, such as --encoding utf-16 or cp1252."
    try:
        text = normalize("NFC", path.read_text(encoding))  # an accent and its letter become one character
    except UnicodeError as error:
        raise ValueError(f"{path}: {error}. {advice}") from None
    if "\0" in text:
        raise ValueError(f"{path} has null bytes, so it is not {encoding} text. {advice}")
    if len(text) < (needed := 10 * (context + 1)):  # the last tenth, kept for validation, must fill one window
        raise ValueError(f"{path} is too short: it has {len(text)} characters, and --context {context} needs {needed}")
    return text


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, metavar="FILE", help="train on this text")
    source.add_argument("--checkpoint", type=Path, metavar="FILE", help="only sample, from this checkpoint")
    parser.add_argument("--encoding", default="utf-8-sig", help="of the text; the default reads any UTF-8")
    parser.add_argument("--out", type=Path, default="out", help="where the checkpoint goes")
    parser.add_argument("--steps", type=positive, default=800, help="training steps")
    parser.add_argument("--eval-every", type=positive, default=400, help="steps between validations")
    parser.add_argument("--batch-size", type=positive, default=32, help="windows of text a step")
    parser.add_argument("--context", type=positive, default=32, help="characters that the model sees")
    parser.add_argument("--width", type=positive, default=64, help="size of each position's vector")
    parser.add_argument("--heads", type=positive, default=2, help="attention heads")
    parser.add_argument("--layers", type=positive, default=2, help="transformer blocks")
    parser.add_argument("--lr", type=float, default=8e-3, help="highest learning rate")
    parser.add_argument("--compile", action="store_true", help="capture the training step, fuse it and replay it")
    parser.add_argument("--amp", action="store_true", help="train in mixed precision")
    parser.add_argument("--prompt", default="", help="how the sample starts")
    parser.add_argument("--length", type=positive, default=400, help="characters to sample")
    parser.add_argument("--temperature", type=float, default=0.8, help="higher gives a wilder sample")
    parser.add_argument("--seed", type=int, default=0, help="for the weights, the batches and the sample")
    args = parser.parse_args()
    if args.width % args.heads:
        parser.error("--width must be a multiple of --heads")
    if not args.temperature > 0:
        parser.error("--temperature must be above 0")
    return args


def main(args: argparse.Namespace) -> None:
    print("adapter:", gradpy.accelerator.get_device_name() if gradpy.accelerator.is_available() else "none, using cpu")
    gradpy.manual_seed(args.seed)
    if args.checkpoint:
        saved = gradpy.load(args.checkpoint)
        if not (isinstance(saved, dict) and saved.keys() == {"config", "model"}):
            raise ValueError(f"{args.checkpoint} is not a checkpoint of this script")
        config = saved["config"]
    else:
        text = read(args.data, args.encoding, args.context)
        config = {name: getattr(args, name) for name in ("context", "width", "heads", "layers")}
        config["alphabet"] = "".join(sorted(set(text)))

    model = GPT(**config)
    prompt = encode(normalize("NFC", args.prompt) or model.alphabet[0], model.alphabet)  # most often a new line
    if args.checkpoint:
        model.load_state_dict(saved["model"])
    else:
        args.out.mkdir(parents=True, exist_ok=True)
        tokens, held_out = encode(text, model.alphabet), len(text) // 10
        train(model, tokens[:-held_out], tokens[-held_out:], args)
        checkpoint = args.out / "gpt.safetensors"
        if checkpoint.exists():
            print("the last run is kept as", checkpoint.replace(checkpoint.with_suffix(".previous")))
        gradpy.save({"config": config, "model": model.state_dict()}, checkpoint)
        print("checkpoint:", checkpoint)
    print(sample(model, prompt, args.length, args.temperature))


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except (LookupError, OSError, RuntimeError, ValueError) as error:
        sys.exit(f"error: {error}")
