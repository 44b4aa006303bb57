"""Fine-tune a pretrained language model on text files, with LoRA. It is a plain PyTorch script."""

import argparse
import math
import sys
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments, set_seed

MANUAL = sorted((Path(__file__).parents[2] / "docs").glob("*.md"))


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="texts to learn; without any, gradpy's manual")
    parser.add_argument("--encoding", default="utf-8-sig", help="of the texts; the default reads any UTF-8")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name on the hub, or a folder")
    parser.add_argument("--out", type=Path, default="out/finetuned", help="where the adapter goes")
    parser.add_argument("--steps", type=positive, default=30, help="training steps")
    parser.add_argument("--batch-size", type=positive, default=4, help="windows of text a step")
    parser.add_argument("--context", type=positive, default=64, help="tokens in a window")
    parser.add_argument("--rank", type=positive, default=8, help="of the adapter")
    parser.add_argument("--lr", type=float, default=1e-3, help="highest learning rate")
    parser.add_argument("--prompt", default="A gradpy tensor", help="how the sample starts")
    parser.add_argument("--seed", type=int, default=0, help="for the adapter and the batches")
    args = parser.parse_args()
    if args.context < 2 or not args.prompt:
        parser.error("--context must be at least 2, and --prompt cannot be empty")
    return args


def read(path: Path, encoding: str) -> str:
    advice = "Name its encoding, such as --encoding utf-16 or cp1252."
    try:
        text = path.read_text(encoding)
    except (OSError, LookupError) as error:
        sys.exit(str(error))
    except UnicodeError as error:
        sys.exit(f"{path}: {error}. {advice}")
    if "\0" in text:
        sys.exit(f"{path} has null bytes, so it is not {encoding} text. {advice}")
    return text


def split(tokens: list[int], context: int) -> tuple[list[dict], list[dict]]:
    """Windows for training, and up to 16 others from across the text."""
    if len(tokens) < 2 * context:
        sys.exit(f"the text is too short: it has {len(tokens)} tokens, and --context {context} needs {2 * context}")
    windows = [{"input_ids": each, "labels": each} for each in torch.tensor(tokens).unfold(0, context, context)]
    every = max(10, math.ceil(len(windows) / 16))
    return [each for at, each in enumerate(windows) if at % every], windows[::every]


def main(args: argparse.Namespace) -> None:
    text = "\n".join(read(path, args.encoding) for path in args.files or MANUAL)
    set_seed(args.seed)
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    training, validation = split(tokenizer(text, verbose=False).input_ids, args.context)

    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    adapter = LoraConfig(r=args.rank, lora_alpha=2 * args.rank, target_modules="all-linear", task_type="CAUSAL_LM")
    model = get_peft_model(model, adapter)
    model.print_trainable_parameters()

    settings = TrainingArguments(
        args.out,
        max_steps=args.steps,
        learning_rate=args.lr,
        per_device_train_batch_size=args.batch_size,
        per_device_eval_batch_size=args.batch_size,
        logging_steps=10,
        save_strategy="no",
        seed=args.seed,
        dataloader_pin_memory=False,
    )
    trainer = Trainer(model, settings, train_dataset=training, eval_dataset=validation)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    after = trainer.evaluate()["eval_loss"]
    model.save_pretrained(args.out)

    prompt = tokenizer(args.prompt, return_tensors="pt").to(model.device)
    print(tokenizer.decode(model.generate(**prompt, max_new_tokens=30, repetition_penalty=1.2)[0]))
    print(f"validation perplexity: {math.exp(before):.1f} before, {math.exp(after):.1f} after. Adapter: {args.out}")


if __name__ == "__main__":
    main(parse_arguments())
