"""The people who have access: inviting one, changing their roles, and removing them."""

from collections import defaultdict

from fastapi import APIRouter, Response

from snowsift import names
from snowsift.presentation.rows import word
from snowsift.v1.access_pb2 import Person, Role
from snowsift.web.context import Visiting
from snowsift.web.fields import Text

router = APIRouter()
PEOPLE = "/people"


@router.get(PEOPLE)
def people(visit: Visiting) -> Response:
    return visit.show(
        "people.html",
        people=[(each, _roles_by_corpus(each)) for each in visit.client.people()],
        corpora=[names.last(each.name) for each in visit.client.corpora()],
    )


@router.post(f"{PEOPLE}/invite")
def invite(visit: Visiting, user: Text = "", role: Text = "", where: Text = "-") -> Response:
    """The link is in the reply alone, so that no address or cache holds it."""
    invitation = visit.client.invite(" ".join(user.split()), role or None, where)
    page_url = str(visit.request.app.state.url or visit.request.base_url)
    return visit.show("_invitation.html", invitation=invitation, url=visit.client.link(invitation, page_url))


@router.post(f"{PEOPLE}/roles")
def set_roles(
    visit: Visiting, user: Text = "", where: Text = "-", roles: Text = "", etag: Text = ""
) -> Response:
    visit.client.set_roles(user, roles.split(), where, etag=etag)
    return visit.go(PEOPLE)


@router.post(f"{PEOPLE}/remove")
def remove(visit: Visiting, user: Text = "", etag: Text = "") -> Response:
    visit.client.remove_person(user, etag=etag)
    return visit.go(PEOPLE)


def _roles_by_corpus(person: Person) -> dict[str, list[str]]:
    roles = defaultdict(list)
    for grant in person.grants:
        roles[names.last(grant.corpus)].append(word(Role, grant.role))
    return dict(roles)
