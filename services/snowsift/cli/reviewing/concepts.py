"""This module defines `snowsift concept`."""

from typing import Annotated, Literal

import typer

from snowsift import names
from snowsift.cli.confirmation import Force, confirm
from snowsift.cli.output import Format, print_rows, say, warn
from snowsift.cli.reviewing.asking import offer_recheck
from snowsift.cli.session import Commands, ConceptName, NewName, OutputFormat
from snowsift.client import Client, InvalidArgument
from snowsift.presentation.rows import Row, word
from snowsift.v1 import snowball_pb2
from snowsift.v1.snowball_pb2 import Concept
from snowsift.v1.training_pb2 import Model

app = Commands(no_args_is_help=True, help="Create, list, change, rename and delete concepts.")
_BRIEF = ("concept", "corpus", "recipe", "yes", "no", "unsure", "disputed", "budget", "seeds")
_REST = ("definition", "prior", "aim", "spent", "accepted_terms", "double_share", "hidden", "outdated")
_SEED = typer.Option("--seed", metavar="PHRASE", help="A phrase that such sentences use. Repeat it for more.")
Recipe = Annotated[
    str, typer.Option(help="The method that picks the questions: default, deep, paper, rules or supervised.")
]
Prior = Annotated[
    float | None,
    typer.Option(help="The share of sentences thought to hold the concept, for the paper recipe."),
]
Aim = Literal["sentences", "documents", "cases"]
AIM = typer.Option(help="What to find as many of as the budget allows. Sentences make the best model.")
Budget = Annotated[
    int | None, typer.Option(min=1, max=1_000_000, help="How many answers to ask for. A new concept has 300.")
]
DoubleShare = Annotated[
    float | None,
    typer.Option(min=0, max=1, help="The share of questions that a second reviewer answers too, blind."),
]


@app.command()
def create(
    client: Client,
    name: Annotated[str, typer.Argument(metavar="NAME", help="Up to 63 letters, digits, '-', '_' and '.'.")],
    corpus: Annotated[str, typer.Option(help="The corpus to find the concept in.")],
    definition: Annotated[str, typer.Option(help="What a reviewer should say yes to.")],
    seeds: Annotated[list[str] | None, _SEED] = None,
    from_column: Annotated[
        str,
        typer.Option(
            metavar="TABLE/COLUMN", help="A yes/no column of a trained table, to start with a model."
        ),
    ] = "",
    recipe: Recipe = "default",
    prior: Prior = None,
    budget: Budget = None,
    aim: Annotated[Aim, AIM] = "sentences",
    double_share: DoubleShare = None,
) -> None:
    """Create a concept from a definition, and a few seed phrases or a table's yes/no column."""
    if from_column:
        table, _, column = from_column.partition("/")
        if not (table and column) or prior is not None:
            raise InvalidArgument("--from-column takes TABLE/COLUMN, and no --prior.")
        operation = client.start_concept_from_column(
            f"{corpus.removeprefix('corpora/')}/{table}",
            column,
            name,
            definition,
            seeds or (),
            recipe=recipe,
            budget=budget or 0,
            aim=aim,
            double_share=double_share,
        )
        model = client.wait(operation, Model)
        passages = f"{model.weak_positive_count:,} for yes and {model.weak_negative_count:,} for no"
        say(f"Created {name}. Its first model learned from the rows' passages: {passages}.")
        say(f"Next: snowsift review {name}")
        return
    if not seeds:
        raise typer.BadParameter("Give a few seeds, or --from-column.", param_hint="--seed")
    concept = client.create_concept(
        corpus,
        name,
        definition,
        seeds,
        recipe=recipe,
        prior=prior,
        budget=budget or 0,
        aim=aim,
        double_share=double_share,
    )
    _warn_of_unmatched(client, concept)
    say(f"Created {name}. Next: snowsift review {name}")


@app.command()
def update(
    client: Client,
    name: ConceptName,
    definition: Annotated[
        str, typer.Option(help="A new definition. Answers are kept, and can be rechecked.")
    ] = "",
    seeds: Annotated[list[str] | None, _SEED] = None,
    remove_seed: Annotated[
        list[str] | None, typer.Option(metavar="PHRASE", help="A seed to remove. Repeat it for more.")
    ] = None,
    recipe: Recipe = "",
    prior: Prior = None,
    budget: Budget = None,
    aim: Annotated[Aim | None, AIM] = None,
    double_share: DoubleShare = None,
) -> None:
    """Change a concept. A seed is added to those that it has, and its hits are asked next."""
    concept = client.concept(name)
    if unknown := set(remove_seed or ()) - set(concept.seeds):
        raise InvalidArgument(f"{name} has no seed {min(unknown)!r}.")
    kept = [seed for seed in [*concept.seeds, *(seeds or ())] if seed not in (remove_seed or ())]
    if concept.seeds and not kept:
        raise InvalidArgument("A concept must keep at least one seed.")
    changes = Concept(
        definition=definition,
        seeds=kept,
        recipe=recipe,
        prior=prior,
        budget=budget or 0,
        aim=snowball_pb2.Aim.Value(f"AIM_{(aim or 'unspecified').upper()}"),
        double_share=double_share,
        etag=concept.etag,
    )
    concept = client.update_concept(concept.name, changes)
    _warn_of_unmatched(client, concept)
    say(f"Updated {name}.")
    offer_recheck(concept, name)


@app.command("list")
def list_concepts(
    client: Client,
    corpus: Annotated[str, typer.Option(help="List only this corpus's concepts.")] = "",
    form: OutputFormat = Format.TABLE,
) -> None:
    """List concepts, with how far each review has come."""
    if not print_rows(map(_row, client.concepts(corpus)), form, (*_BRIEF, *_REST), _BRIEF):
        say("There is no concept yet. Make one with: snowsift concept create")


@app.command()
def rename(client: Client, name: ConceptName, new_name: NewName) -> None:
    """Rename a concept. Its answers, models and finding ids stay as they are."""
    renamed = client.rename_concept(name, new_name)
    say(f"Renamed {name} to {new_name}. Callers must now say {new_name}, or {renamed.uid}.")


@app.command()
def delete(client: Client, name: ConceptName, force: Force = False) -> None:
    """Delete a concept with its answers and models. It says what will stop, and asks."""
    concept = client.concept(name)
    confirm(effects := " ".join(client.concept_deletion_effects(concept.name)), force)
    client.delete_concept(concept.name, force=True, etag=concept.etag, effects="" if force else effects)
    say(f"Deleted {names.last(concept.name)}.")


def _warn_of_unmatched(client: Client, concept: Concept) -> None:
    for seed in () if concept.recipe in ("rules", "supervised") else concept.seeds:
        if next(client.search(names.corpus_of(concept.name), seed, affirmed_only=True), None) is None:
            warn(unmatched(seed))


def unmatched(seed: str) -> str:
    return (
        f'The seed "{seed}" matches no sentence, leaving aside negated, past and hypothetical mentions. '
        "The review asks about the sentences nearest in meaning."
    )


def _row(concept: Concept) -> Row:
    return {
        "concept": names.last(concept.name),
        "corpus": names.last(names.corpus_of(concept.name)),
        "recipe": concept.recipe,
        **{
            name: getattr(concept.tally, name)
            for name in ("yes", "no", "unsure", "disputed", "spent", "accepted_terms", "hidden", "outdated")
        },
        "aim": word(snowball_pb2.Aim, concept.aim),
        "budget": concept.budget,
        "double_share": concept.double_share,
        "seeds": list(concept.seeds),
        "definition": concept.definition,
        "prior": concept.prior if concept.HasField("prior") else None,
    }
