"""The pages that need neither Streamlit nor Torch: joining, the return code, and voting."""

from functools import cache

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from aecore.paths import ASSETS_DIRECTORY
from aeui.server.auth import get_roster
from aeui.service.roster import MAX_NAME_LENGTH, Student, format_code

CLASSROOM_DIRECTORY = ASSETS_DIRECTORY / "classroom"

PAGE_TEMPLATE = Markup(
    '<!doctype html><html lang="en"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width"><title>Autoencoder Lab</title>'
    '<link rel="icon" href="data:,"><style>{styles}</style><main>{content}</main>'
)
# Each form posts to the URL of the page that shows it, so it works below any path prefix.
FORM_TEMPLATE = Markup(
    '<form method="post" class="class-form">{fields}'
    '<button name="intent" value="{intent}">{button}</button></form>'
)
NAME_FIELD_TEMPLATE = Markup(
    '<label>Your name <input name="student_name" value="{name}" maxlength="{max_length}" '
    'autocomplete="name" required></label>'
)
CODE_FIELD_TEMPLATE = Markup(
    '<label>{label} <input name="{name}" class="code" maxlength="30" autocomplete="off" '
    'autocapitalize="characters" spellcheck="false" required></label>'
)
RETURN_CODE_TEMPLATE = Markup(
    '<p>Your return code is</p><p class="return-code">{code}</p>'
    "<p>Photograph it or write it down, and keep it to yourself. Enter it on another device, or "
    "when the class has a new address, to find your work.</p>"
)


def render_form(intent: str, button: str, *fields: Markup) -> Markup:
    return FORM_TEMPLATE.format(intent=intent, button=button, fields=Markup().join(fields))


def render_name_field(name: str = "") -> Markup:
    return NAME_FIELD_TEMPLATE.format(name=name, max_length=MAX_NAME_LENGTH)


def render_return_form() -> Markup:
    field = CODE_FIELD_TEMPLATE.format(label="Return code", name="return_code")
    return render_form("return", "Find my work", field)


def render_name_prompt() -> Markup:
    """For a browser that has joined by a link, or before students had names."""
    template = Markup('<div class="name-prompt">{}<span>Joined before?</span>{}</div>')
    return template.format(render_form("join", "Join", render_name_field()), render_return_form())


def render_return_code(student: Student) -> Markup:
    return RETURN_CODE_TEMPLATE.format(code=format_code(student.return_code))


def create_join_page(error: str, status_code: int, needs_code: bool, name: str = "") -> Response:
    fields = [render_name_field(name)]
    introduction = "Type your name."
    if needs_code:
        fields.append(CODE_FIELD_TEMPLATE.format(label="Join code", name="join_code"))
        introduction = "Type the join code that your teacher shows, and your name."
    template = Markup(
        '<h1>Autoencoder Lab</h1><p role="alert">{}</p><p>{}</p>{}<h2>Joined before?</h2>{}'
    )
    join_form = render_form("join", "Join", *fields)
    content = template.format(error, introduction, join_form, render_return_form())
    if not needs_code:
        content += Markup('<p><a href="">Go back</a></p>')
    return _create_page(content, status_code)


def create_duplicate_name_page(name: str) -> Response:
    template = Markup(
        "<h1><bdi>{}</bdi> has already joined</h1><p>If that was you, enter your return code. It "
        "is on the Class page of your other device, and your teacher can look it up.</p>{}"
        "<h2>Another student with that name?</h2>{}"
    )
    field = Markup('<input type="hidden" name="student_name" value="{}">').format(name)
    join_form = render_form("join_duplicate", "Join as a new student", field)
    return _create_page(template.format(name, render_return_form(), join_form))


def create_welcome_page(student: Student, next_url: str) -> Response:
    content = Markup("<h1>Welcome, <bdi>{}</bdi></h1>").format(student.display_name)
    link = Markup('<a class="button" href="{}">Continue</a>').format(next_url)
    return _create_page(content + render_return_code(student) + link)


async def serve_voting_page(request: Request) -> Response:
    user = request.scope["user"]
    if student := get_roster().find_student(user.owner):
        template = Markup("<details><summary><bdi>{}</bdi></summary>{}</details>")
        account = template.format(student.display_name, render_return_code(student))
    else:
        account = Markup() if user.teacher else render_name_prompt()
    template = Markup(_read_asset("vote.html"))
    return _create_page(template.format(account=account))


def _create_page(content: Markup, status_code: int = 200) -> Response:
    styles = Markup(_read_asset("shared.css") + _read_asset("standalone.css"))
    page = PAGE_TEMPLATE.format(styles=styles, content=content)
    return HTMLResponse(page, status_code, {"cache-control": "no-store"})


@cache
def _read_asset(filename: str) -> str:
    return (CLASSROOM_DIRECTORY / filename).read_text("utf-8")
