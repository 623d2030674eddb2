"""Java's models, enums and exceptions."""

from .java_text import class_name, javadoc, listed, source, type_of, unboxed, variable
from .model import Api, Choice, Field, ListOf, MapOf, Model, Scalar
from .text import pascal, sentence, snake

_PACKAGE = "hongbao.model"
_REPLAYED = Field(
    "replayed",
    Scalar.BOOLEAN,
    is_required=True,
    doc="The call had already taken effect, perhaps in an earlier attempt of this client",
)


def model(shape: Model, *, is_request: bool, is_replayable: bool = False) -> dict[str, str]:
    name = class_name(shape)
    fields = [*shape.fields, *[_REPLAYED] * is_replayable]
    lines = [*javadoc(shape.doc), f"public final class {name} extends Model {{"]
    for field in fields:
        if field is _REPLAYED:
            lines.append("  @JsonInclude(JsonInclude.Include.NON_DEFAULT)")
        lines.append(f"  {_property(field)} private final {_declaration(field)};")
    lines += ["", "  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)"]
    lines += [f"  private {name}(Builder builder) {{", *map(_assignment, fields), "  }", ""]
    lines += _request_factories(shape) if is_request else _answer_factory()
    for field in fields:
        lines += ["", *_accessor(field)]
    pairs = [f'"{variable(field.name)}", {variable(field.name)}' for field in shape.fields]
    lines += ["", "  @Override", "  Object[] namesAndValues() {"]
    lines += [*listed("    return array(", pairs, ");"), "  }", ""]
    lines += _builder(name, fields, is_request=is_request)
    return source(_PACKAGE, name, [*lines, "}"])


def _property(field: Field) -> str:
    return "@JsonProperty" + ("" if variable(field.name) == field.name else f'("{field.name}")')


def _declaration(field: Field) -> str:
    return f"{type_of(field)} {variable(field.name)}"


def _collection(field: Field) -> str | None:
    return {ListOf: "List", MapOf: "Map"}.get(type(field.type))


def _assignment(field: Field) -> str:
    name = variable(field.name)
    value = f"copyOf(builder.{name})" if _collection(field) else f"builder.{name}"
    return f"    {name} = {value};"


def _accessor(field: Field) -> list[str]:
    name, collection = variable(field.name), _collection(field)
    absent = "" if field.is_required else "Empty if absent." if collection else "May be null."
    doc = javadoc(f"{sentence(field.doc)} {absent}".strip(), "  ")
    head = f"  public {_declaration(field)}() {{"
    if collection:
        return [*doc, head, f"    return {name} == null ? {collection}.of() : {name};", "  }"]
    return [*doc, f"{head} return {name}; }}"]


def _request_factories(shape: Model) -> list[str]:
    required = [field for field in shape.fields if field.is_required]
    parameters = [_declaration(field) for field in required]
    names = [variable(field.name) for field in required]
    lines = [
        *javadoc("Starts with the required fields, and lets you add optional ones", "  "),
        *listed("  public static Builder builder(", parameters, ") {"),
        "    Builder builder = new Builder();",
        *(f"    builder.{name} = {name};" for name in names),
        "    return builder;",
        "  }",
    ]
    if required:
        lines += ["", *javadoc("With the required fields alone", "  ")]
        lines += listed(f"  public static {class_name(shape)} of(", parameters, ") {")
        lines += [*listed("    return builder(", names, ").build();"), "  }"]
    return lines


def _answer_factory() -> list[str]:
    doc = javadoc("The client makes these. Your own tests can use this builder", "  ")
    return [*doc, "  public static Builder builder() { return new Builder(); }"]


def _builder(name: str, fields: list[Field], *, is_request: bool) -> list[str]:
    lines = ["  public static final class Builder extends Model.Builder {"]
    lines += [f"    {_property(field)} private {_declaration(field)};" for field in fields]
    lines += ["", "    private Builder() {}", ""]
    for field in fields:
        if is_request and field.is_required:
            continue
        own = variable(field.name)
        head = f"    public Builder {own}({unboxed(field.type)} value) {{"
        assignment = f"this.{own} = value;"
        if is_request:
            lines += [*javadoc(field.doc, "    "), head, f"      {assignment}"]
            lines += ["      return this;", "    }", ""]
        else:
            head = f"    public Builder {own}({type_of(field)} value) {{"
            lines += [head, f"      {assignment}", "      return this;", "    }"]
    return [*lines, f"    public {name} build() {{ return new {name}(this); }}", "  }"]


def choice(shape: Choice) -> dict[str, str]:
    name = class_name(shape)
    constants = "".join(f'  {snake(value).upper()}("{value}"),\n' for value in shape.values)
    body = f"""public enum {name} {{
{constants}  /** A value from a newer daemon, which this library does not know. */
  UNRECOGNIZED("unrecognized");

  private final String text;

  {name}(String text) {{
    this.text = text;
  }}

{_by_text(name, "UNRECOGNIZED")}
}}"""
    return source(_PACKAGE, name, [*javadoc(shape.doc), body])


def _by_text(name: str, fallback: str) -> str:
    return f"""  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  public static {name} of(String text) {{
    for ({name} value : values()) {{
      if (value.text.equals(text)) {{
        return value;
      }}
    }}
    return {fallback};
  }}

  /** As the API writes it. */
  @JsonValue
  @Override
  public String toString() {{
    return text;
  }}"""


def codes(api: Api) -> dict[str, str]:
    constants: list[str] = []
    for code in api.codes:
        traits = f"{code.status}, {code.is_transient}, {code.is_final}".lower()
        constants += [*javadoc(_capitalized(code.doc), "  ")]
        constants += [f'  {code.name.upper()}("{code.name}", {traits}),']
    cases = "".join(f"      case {c.number}: return {c.name.upper()};\n" for c in api.codes)
    body = f"""
  private final String text;
  private final int status;
  private final boolean isTransient;
  private final boolean isFinal;

  Code(String text, int status, boolean isTransient, boolean isFinal) {{
    this.text = text;
    this.status = status;
    this.isTransient = isTransient;
    this.isFinal = isFinal;
  }}

  /** The status that the HTTP API answers it with. */
  public int status() {{ return status; }}

  /** Whether the same call is worth making again soon. */
  public boolean isTransient() {{ return isTransient; }}

  /** Whether it also shows that no earlier attempt of the same call took effect. */
  public boolean isFinal() {{ return isFinal; }}

  /** By its number in the binary protocol. */
  public static Code ofNumber(int number) {{
    switch (number) {{
{cases}      default: return UNKNOWN;
    }}
  }}

{_by_text("Code", "UNKNOWN")}
}}"""
    doc = javadoc("Why a call was refused. A code from a newer daemon is read as `UNKNOWN`")
    constants[-1] = constants[-1].removesuffix(",") + ";"
    return source(_PACKAGE, "Code", [*doc, "public enum Code {", *constants, body])


def exceptions(api: Api) -> dict[str, str]:
    files: dict[str, str] = {}
    cases, imports = "", [f"{_PACKAGE}.Code"]
    for code in api.codes:
        name = f"{pascal(code.name)}Exception"
        cases += f"      case {code.name.upper()}: return new {name}(detail);\n"
        body = f"""public final class {name} extends HongbaoException {{
  private static final long serialVersionUID = 1;

  public {name}(String detail) {{
    super(Code.{code.name.upper()}, detail);
  }}
}}"""
        files |= source("hongbao.error", name, [*javadoc(_capitalized(code.doc)), body], imports)
    factory = f"""/** Makes the exception that belongs to a code. */
public final class Errors {{
  private Errors() {{}}

  public static HongbaoException of(Code code, String detail) {{
    switch (code) {{
{cases}      default: throw new AssertionError(code);
    }}
  }}
}}"""
    return files | source("hongbao.error", "Errors", [factory], imports)


def _capitalized(doc: str) -> str:
    return doc[:1].upper() + doc[1:]
