"""These routes list the people who have access, invite one, change their roles, and remove them."""

from collections import defaultdict

from fastapi import APIRouter, Response

from snowsift import names
from snowsift.errors import InvalidArgument
from snowsift.presentation.rows import word
from snowsift.v1.access_pb2 import Person, Role
from snowsift.web.context import Context
from snowsift.web.fields import Text

router = APIRouter()
PEOPLE = "/people"


@router.get(PEOPLE)
def people(context: Context) -> Response:
    return context.show(
        "people.html",
        people=[(person, _roles_by_corpus(person)) for person in context.client.people()],
        corpora=[names.last(corpus.name) for corpus in context.client.corpora()],
    )


@router.post(f"{PEOPLE}/invite")
def invite(context: Context, user: Text = "", role: Text = "", where: Text = "-") -> Response:
    """Makes a link, and puts it in the reply alone, so that no address or cache holds it."""
    if not (name := " ".join(user.split())):
        raise InvalidArgument("Give the name of the person to invite.")
    if not name.isprintable():
        raise InvalidArgument("The name has a character that cannot be seen. Type it again by hand.")
    invitation = context.client.invite(name, role or None, where)
    page_url = str(context.request.app.state.url or context.request.base_url)
    url = context.client.link(invitation, page_url)
    return context.show("_invitation.html", invitation=invitation, url=url)


@router.post(f"{PEOPLE}/roles")
def set_roles(
    context: Context, user: Text = "", where: Text = "-", roles: Text = "", etag: Text = ""
) -> Response:
    context.client.set_roles(user, roles.split(), where, etag=etag)
    return context.go(PEOPLE)


@router.post(f"{PEOPLE}/remove")
def remove(context: Context, user: Text = "", etag: Text = "") -> Response:
    context.client.remove_person(user, etag=etag)
    return context.go(PEOPLE)


def _roles_by_corpus(person: Person) -> dict[str, list[str]]:
    roles = defaultdict(list)
    for grant in person.grants:
        roles[names.last(grant.corpus)].append(word(Role, grant.role))
    return dict(roles)
