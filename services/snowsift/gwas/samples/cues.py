"""Finds what an article's sentences say of stages and head counts."""

from dataclasses import dataclass
from functools import cached_property

from snowsift.gwas.samples import populations
from snowsift.gwas.samples.populations import PopulationMention
from snowsift.gwas.text import (
    Mention,
    Phrases,
    TokenizedArticle,
    TokenizedSentence,
    longest,
    word_set,
    words_of,
)

INITIAL, REPLICATION = -1, 1
_STAGE_PHRASES = {
    INITIAL: "discovery, initial, screening, stage 1, phase 1, first stage, first phase, stage one, "
    "GWAS, GWA, genome wide association, genomewide association, genome wide scan",
    REPLICATION: "replication, replicate, replicated, replicating, validation, validate, validated, "
    "follow up, followed up, stage 2, stage 3, phase 2, phase 3, second stage, third stage, second phase, "
    "stage two, independent, confirmation, confirmatory, confirm, de novo, in silico, additional",
}
_STAGE_OF = {words_of(cue): stage for stage, listed in _STAGE_PHRASES.items() for cue in listed.split(", ")}
_STAGES = Phrases(_STAGE_OF)
PEOPLE = word_set(
    "cases controls individuals subjects participants patients samples people persons men women males "
    "females children adults adolescents infants trios families twins volunteers donors probands smokers "
    "mothers survivors members pairs carriers"
)
_THINGS = word_set(
    "% SNPs markers variants loci genes kb Mb bp years months permutations single autosomal polymorphisms "
    "genomes Genome k mg ng ml probes SNP imputed common"
)
_FEWEST_PEOPLE, _MOST_PEOPLE = 20, 5_000_000


@dataclass(frozen=True, slots=True)
class Count:
    """A Count is a number that may be of people."""

    mention: Mention
    value: int
    noun: str
    """The noun is the word for people that follows the number, or `n` after "n =", or empty."""


class Cues:
    def __init__(self, text: TokenizedArticle) -> None:
        self.text, self.groups = text, populations.groups(text)
        self.groups_in: dict[TokenizedSentence, list[PopulationMention]] = {
            sentence: [] for sentence in text.sentences
        }
        for group in self.groups:
            self.groups_in[group.mention.sentence].append(group)
        self.stages_in = {sentence: _stages(sentence) for sentence in text.sentences}
        self.counts_in = {sentence: _counts(sentence) for sentence in text.sentences}

    def stage_before(self, mention: Mention) -> int:
        """Returns the stage of the sentence's last cue before the mention, or 0."""
        earlier = [stage for at, stage in self.stages_in[mention.sentence] if at < mention.start]
        return earlier[-1] if earlier else 0

    def stage_near(self, mention: Mention) -> int:
        cues = self.stages_in[mention.sentence]
        return min(cues, key=lambda cue: abs(cue[0] - mention.start))[1] if cues else 0

    @cached_property
    def stage_carried(self) -> dict[TokenizedSentence, int]:
        """Returns the stage of the last cue in each block's earlier sentences, or else in its heading."""
        carried, block, stage = {}, None, 0
        for sentence in self.text.sentences:
            if sentence.block is not block:
                block, stage = sentence.block, heading_stage(sentence)
            carried[sentence] = stage
            stage = self.stages_in[sentence][-1][1] if self.stages_in[sentence] else stage
        return carried


def heading_stage(sentence: TokenizedSentence) -> int:
    heading = words_of(sentence.block.heading[:200])
    stages = {stage for _, stage in _stages(TokenizedSentence(sentence.block, "", heading, heading, 0, 0))}
    return sum(stages)


def _stages(sentence: TokenizedSentence) -> list[tuple[int, int]]:
    return [(mention.start, _STAGE_OF[mention.words]) for mention in longest(_STAGES.mentions(sentence))]


def _counts(sentence: TokenizedSentence) -> list[Count]:
    counts, words = [], sentence.words
    for at in [at for at, word in enumerate(words) if word.isascii() and word.isdigit() and len(word) < 8]:
        mention = Mention(sentence, at, at + 1)
        if _FEWEST_PEOPLE <= int(words[at]) <= _MOST_PEOPLE and _THINGS.isdisjoint(mention.after(1)):
            following = next(filter(_is_people_or_number, mention.after(6)), "")
            noun = following if following in PEOPLE else "n" if mention.before(1) == ("n",) else ""
            counts.append(Count(mention, int(words[at]), noun))
    return counts


def _is_people_or_number(word: str) -> bool:
    return word in PEOPLE or (word[0].isdigit() and len(word) > 1)
