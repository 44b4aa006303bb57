"""Tiny models for the tests of what is done with a model."""

import transformers
from inputs import filled

SIZES = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}


def llama(**options):
    config = transformers.LlamaConfig(**SIZES, num_key_value_heads=2, pad_token_id=0, **options)
    return filled(transformers.LlamaForCausalLM(config)).eval()


def bert():
    config = transformers.BertConfig(**SIZES, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0)
    return filled(transformers.BertForSequenceClassification(config))


def sentences(count=8):
    return [{"input_ids": [(7 * i + 3 * j) % 61 + 3 for j in range(6)], "labels": i % 2} for i in range(count)]
