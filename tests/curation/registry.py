"""A fictional registry, whose notes hold each value among others of its kind."""

import random
from datetime import date, timedelta

from snowsift.learning.models.scorers import Sentence

WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def coined(draw, endings):
    return "".join(draw.choice("bdfgklmnprstvz") + draw.choice("aeiou") for _ in "12") + draw.choice(endings)


def case(draw):
    """Returns a row and its record. The notes put the day first, and the table the month."""

    def day(value):
        return value.strftime(draw.choice(["%d/%m/%Y", "%d/%m/%y", "%-d %B %Y", "%b %-d, %Y", "%d-%b-%y"]))

    def near():
        return day(found + timedelta(draw.randint(-90, 200)))

    def person():
        return f"{coined(draw, ['', 'n']).title()} {coined(draw, ['son', 'ski', 'ez', 'man']).title()}"

    def length(mm):
        return draw.choice([f"{mm} mm", f"{mm / 10} cm", f"{mm / 10}cm", f"{mm / 10} cm".replace(".", ",")])

    def drug():
        return coined(draw, ["platin", "mab", "tinib", "taxel", "cin"])

    found, age, size = (
        date(2015, 1, 1) + timedelta(draw.randrange(3000)),
        draw.randint(25, 90),
        draw.randint(8, 95),
    )
    low, positive, nodes = draw.randrange(20, 70, 5), draw.randint(0, 6), draw.randint(7, 30)
    first, second, surgeon = draw.randint(3, 5), draw.randint(3, 5), person()
    drugs, has_echo = [drug() for _ in range(draw.choice([0, 1, 1, 2, 3]))], draw.random() < 0.7
    diagnosis = (
        f"{draw.choice(['', 'invasive ', 'clear cell ', 'mixed '])}{coined(draw, ['oma', ' sarcoma'])}"
    )
    stated = [
        (
            f"Date of diagnosis: {day(found)}",
            f"Seen on {near()}, after a biopsy of {day(found)} showed cancer.",
        ),
        (
            f"This {age}-year-old has smoked for {draw.randint(5, 50)} years.",
            f"Age: {age}",
            f"A {age} yo woman.",
        ),
        (
            f"The tumour measures {size / 10} x {draw.randint(1, 7) / 10} x 0.4 cm.",
            f"Tumour size: {length(size)}",
            f"There is a mass of {length(size)}, {length(draw.randint(1, 30))} from the margin.",
        ),
        (f"Lymph nodes: {positive}/{nodes}", f"Tumour is in {WORDS[positive]} of {nodes} nodes."),
        (f"Gleason score {first}+{second}={first + second}.", f"Gleason {first} + {second}."),
        (f"Surgeon: {surgeon.upper()}, MD", f"She was operated on by Dr. {surgeon} without incident."),
        (f"Final diagnosis: {diagnosis.upper()}", f"The findings are those of {diagnosis} with necrosis."),
    ]
    if has_echo:
        stated.append((f"LVEF is {low}-{low + 5}%.", f"The ejection fraction is {low} to {low + 5} percent."))
    if drugs:
        stated.append((f"We started {' and '.join(drugs)} today.", f"Chemotherapy: {', '.join(drugs)}"))
    others = [
        *(
            f"{label} {near()}."
            for label in ("Admitted", "Discharged", "Date of surgery:", "CT of", "Signed")
        ),
        *(f"{label} {near()}." for label in ("Return on", "Received:", "Her sister was diagnosed on")),
        f"Born {day(found - timedelta(365 * age + 100))}.",
        f"The specimen measures {draw.randint(50, 150) / 10} x {draw.randint(20, 50) / 10} x 1.5 cm.",
        f"A cyst of {length(draw.randint(3, 60))} is seen, and a node of {length(draw.randint(3, 30))}.",
        f"Her mother died at {draw.randint(40, 90)} years of {coined(draw, ['oma'])}.",
        f"Pressure {draw.randint(100, 160)}/{draw.randint(60, 95)}, pain {draw.randint(0, 9)}/10.",
        f"Stenosis of {(other := draw.randrange(20, 70, 5))}-{other + 5}% is seen.",
        f"Referred by Dr. {person()} for an opinion.",
        f"Pathologist: {person().upper()}, MD",
        f"Patient: {person()}",
        f"She is allergic to {drug()}.",
        f"There is no evidence of {coined(draw, ['oma'])}.",
    ]
    lines = [*map(draw.choice, stated), *draw.sample(others, len(others) - 3)]
    draw.shuffle(lines)
    row = {
        "diagnosed": found.strftime("%m/%d/%Y"),
        "age": str(age),
        "size": f"{size / 10}",
        "nodes": f"{positive}/{nodes}",
        "gleason": f"{first}+{second}={first + second}",
        "ejection": f"{low}-{low + 5}%" if has_echo else "",
        "surgeon": ", ".join(reversed(surgeon.split())),
        "diagnosis": diagnosis.capitalize(),
        "drugs": "; ".join(drugs),
    }
    return row, [[Sentence(line) for line in part] for part in (lines[:10], lines[10:])]


def registry(count, seed=0, slips=0.0):
    """Returns rows and records. A slip is a cell of some other row."""
    draw = random.Random(seed)
    rows, records = zip(*(case(draw) for _ in range(count)), strict=True)
    return [
        {name: (draw.choice(rows) if draw.random() < slips else row)[name] for name in row} for row in rows
    ], list(records)
