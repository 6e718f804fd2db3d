"""Tiny random networks with a word-level tokenizer, saved to a folder."""

import numpy as np
import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = ["<end>", *"abcdefghijk"]
TEXTS = [" ".join(row) for row in np.random.default_rng(0).choice(WORDS[1:], (80, 4))]
SIZES = {
    "vocab_size": 12,
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "max_position_embeddings": 8,
    "initializer_range": 0.3,
    "bos_token_id": 0,
    "eos_token_id": 0,
    "pad_token_id": 0,
}
DECODER = {"intermediate_size": 16, "num_key_value_heads": 2}


def make_tokenizer(words=WORDS, side="right", template=None, **options):
    """A word-level tokenizer. `template` adds special tokens, as in "<end> $A"."""
    core = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "<end>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    if template:
        special = [(word, i) for i, word in enumerate(words) if word.startswith("<")]
        core.post_processor = processors.TemplateProcessing(template, None, special)
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<end>", pad_token="<end>", padding_side=side, **options
    )


def save(folder, kind, *, words=WORDS, side="right", wrap=False, tokenizer=None, **options):
    """Save a random network and a word-level tokenizer; return both."""
    torch.manual_seed(0)
    network = kind(kind.config_class(**SIZES | options)).eval()
    for name, parameter in network.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(parameter)
    tokenizer = tokenizer or make_tokenizer(words, side, "<end> $A" if wrap else None)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network, tokenizer


def run_alone(network, tokenizer, texts):
    with torch.no_grad():
        logits = [network(torch.tensor([tokenizer(t)["input_ids"]])).logits[0] for t in texts]
    return (
        torch.stack([row[-1] if row.ndim == 2 else row for row in logits]).log_softmax(-1).numpy()
    )
