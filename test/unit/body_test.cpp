#include "language/body.hpp"

#include <map>

#include "language/assembly.hpp"
#include "support.hpp"

namespace plcuda::language {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<std::string> texts(const Block& block) {
  std::vector<std::string> lines;
  lines.reserve(block.lines.size());
  for (const CodeLine& code : block.lines) {
    lines.push_back(fmt::format("{}:{}", code.location.line, code.line.text));
  }
  return lines;
}

IncludeExpander from(const std::map<std::string, std::string>& helpers) {
  return [helpers](const HelperName& name) {
    const auto found = helpers.find(name.text);
    return Included{static_cast<uint32_t>(std::distance(helpers.begin(), found)), name.text,
                    found->second};
  };
}

std::string error_in(std::string_view text, const IncludeExpander& expand = nullptr) {
  return test::error_of([&] { parse_body(text, expand); });
}

std::string source_of(std::string_view text, const IncludeExpander& expand = nullptr) {
  const Body body = parse_body(text, expand);
  return assemble(body,
                  frame_for(body, {.arguments = {}, .outputs = {{}}, .withheld_names = {}}, {}))
      .source;
}

TEST(Body, TakesAnyLineEnding) {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    const Body body = parse_body(fmt::format("#plcuda_decl{0}a{0}#plcuda_begin{0}{0}b{0}", end));
    EXPECT_THAT(texts(body.declarations), ElementsAre("2:a"));
    EXPECT_THAT(texts(body.entry), ElementsAre("4:", "5:b"));
  }
}

TEST(Body, CollectsTheSettingDirectives) {
  const Body body = parse_body(R"(
    #plcuda_library cublas // "why"
    /* first */ # plcuda_library stdc++ /* and
       then */
    #plcuda_library cublas
    #plcuda_sanity_check "My schema"."a//b" // a comment
    #plcuda_matrix_order column
    #plcuda_begin)");
  EXPECT_THAT(body.libraries, ElementsAre("cublas", "stdc++"));
  EXPECT_EQ(body.sanity_check->text, R"("My schema"."a//b")");
  EXPECT_EQ(body.matrix_order, MatrixOrder::column);
}

TEST(Body, SeesNoDirectiveInCommentsLiteralsOrContinuedLines) {
  for (const char* hiding :
       {"/*\n#plcuda_prep\n*/", "R\"(\n#plcuda_prep\n)\"", "u8R\"x()\"\n#plcuda_prep\n)x\"",
        "// a \\\n#plcuda_prep", "\"a\\\n#plcuda_prep\"", "#define S(plcuda_prep) \\\n#plcuda_prep",
        "x; #plcuda_prep"}) {
    EXPECT_THAT(source_of(fmt::format("#plcuda_begin\n{}", hiding)), HasSubstr(hiding));
  }
}

TEST(Body, SeesDirectivesAfterWhatOnlyLooksLikeAnOpening) {
  for (const char* decoy : {"\"/*\"", "'\"' // /*", "1'000 /* ' */", "#error don't", R"("\"/*")",
                            "FOOR\"(\"", "/*/ */", "/**/"}) {
    EXPECT_EQ(error_in(fmt::format("#plcuda_begin\n{}\n#plcuda_x", decoy)),
              "line 3 of function body: unknown directive #plcuda_x")
        << decoy;
  }
}

TEST(Body, LeavesNoHalfOfACommentThatTouchesADirective) {
  const std::string source =
      source_of("#plcuda_decl\na /* x\n*/ #plcuda_begin /* y\nz */ b /* kept */");
  EXPECT_THAT(source, HasSubstr("\na     \n"));
  EXPECT_THAT(source, HasSubstr("\n     b /* kept */\n"));
}

TEST(Body, NamesWhatIsWrongAndWhere) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "no #plcuda_begin"},
      {"#plcuda_decl\nint x;", "no #plcuda_begin"},
      {"\nint x;\n#plcuda_begin", "line 2 of function body: code outside a block"},
      {"#plcuda_begin\n#plcuda_end\n}", "line 3 of function body: code outside a block"},
      {"#plcuda_end", "has no block to close"},
      {"#plcuda_begin\n#plcuda_end\n#plcuda_begin",
       "line 3 of function body: #plcuda_begin appears"},
      {"#plcuda_decl\n#plcuda_decl", "#plcuda_decl appears more than once"},
      {"#plcuda_sanity_check a\n#plcuda_sanity_check b", "appears more than once"},
      {"#plcuda_row\n#plcuda_row", "#plcuda_row appears more than once"},
      {"#plcuda_row\n#plcuda_begin", "line 2 of function body: #plcuda_begin cannot be used with"},
      {"#plcuda_begin\n#plcuda_row", "line 1 of function body: #plcuda_begin cannot be used with"},
      {"#plcuda_library m\n#plcuda_row", "#plcuda_library cannot be used with #plcuda_row"},
      {"#plcuda_row\n#plcuda_end\n#plcuda_persistent", "#plcuda_persistent cannot be used with"},
      {"#plcuda_begin {", "takes no argument"},
      {"#plcuda_include", "needs the name"},
      {"#plcuda_library", "needs one library name"},
      {"#plcuda_library a b", "needs one library name"},
      {"#plcuda_library -o", "needs one library name"},
      {"#plcuda_library :../x", "needs one library name"},
      {"#plcuda_library cublas_static", "static library"},
      {"#plcuda_matrix_order diagonal", R"(takes "row" or "column")"},
      {"#plcuda_num_threads 4", "older PL/CUDA dialect"},
      {"#plcuda_working_bufsz 4", "older PL/CUDA dialect"},
      {"#plcuda_begin\n\n/* open", "line 3 of function body: unterminated comment"},
      {"#plcuda_begin\nR\"x( )\"", "line 2 of function body: unterminated raw string"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(error_in(text), HasSubstr(message)) << text;
  }
}

TEST(Body, DoesNotMissWhatAnUnexpandedIncludeMaySupply) {
  const std::string_view text = "#plcuda_include opener\nreturn 1;\n#plcuda_end";
  EXPECT_THAT(source_of(text), HasSubstr("#plcuda_include opener\n"));
  EXPECT_THAT(texts(parse_body(text, from({{"opener", "#plcuda_begin"}})).entry),
              ElementsAre("2:return 1;"));
  EXPECT_THAT(error_in(text, from({{"opener", ""}})), HasSubstr("code outside a block"));
}

TEST(Body, TellsACycleFromARepeat) {
  const auto helpers = from({{"a", "#plcuda_include b"}, {"b", "\n#plcuda_include a"}, {"c", "x"}});
  EXPECT_EQ(error_in("#plcuda_include a", helpers),
            "line 2 of text included by b: #plcuda_include of a forms a cycle");
  EXPECT_THAT(
      texts(parse_body("#plcuda_begin\n#plcuda_include c\n#plcuda_include c", helpers).entry),
      ElementsAre("1:x", "1:x"));
}

TEST(Body, BoundsWhatIncludesCanAdd) {
  const auto chain = [](int copies, uint32_t length) {
    return [=](const HelperName& name) {
      const auto depth = static_cast<uint32_t>(std::stoul(name.text));
      std::string text;
      for (int i = 0; i < copies && depth < length; ++i) {
        text += fmt::format("#plcuda_include {}\n", depth + 1);
      }
      return Included{depth, name.text, text};
    };
  };
  const std::string_view body = "#plcuda_begin\n#plcuda_include 1";
  EXPECT_EQ(error_in(body, chain(1, max_include_depth)), "no error");
  EXPECT_THAT(error_in(body, chain(1, max_include_depth + 1)), HasSubstr("nested more than"));
  EXPECT_THAT(error_in(body, chain(2, 30)), HasSubstr("too many directives"));
}

TEST(Body, RefusesARawStringsDelimiterThatCppWould) {
  const auto with_delimiter = [](size_t length) {
    return error_in(fmt::format("#plcuda_begin\nR\"{0}(){0}\"", std::string(length, 'x')));
  };
  EXPECT_EQ(with_delimiter(16), "no error");
  EXPECT_THAT(with_delimiter(17), HasSubstr("line 2 of function body: raw string has a delimiter"));
}

TEST(Assembly, KeepsAHelpersNameOutOfTheCode) {
  const std::string name = "x\"\n#error \\";
  const std::string source =
      source_of("#plcuda_begin\n#plcuda_include f\nafter", [&](const HelperName&) {
        return Included{1, name, "inside"};
      });
  EXPECT_THAT(source, HasSubstr("#line 1 \"text included by x___error__\"\ninside\n"
                                "#line 3 \"function body\"\nafter\n"));
}

TEST(Assembly, ReplacesOnlyAnOffsetofWithAVariableSubscript) {
  const std::string kept =
      "offsetof(T, a) + b[i] + offsetof(T, v[12]) + my_offsetof(T, v[i]) // offsetof(T, v[i])";
  EXPECT_THAT(source_of("#plcuda_begin\n" + kept), HasSubstr(kept));
  EXPECT_THAT(source_of("#plcuda_begin\noffsetof (T, v[f(1)]) + offsetof(T,\nv[2 * n])"),
              HasSubstr("PLCUDA_OFFSETOF (T, v[f(1)]) + PLCUDA_OFFSETOF(T,\nv[2 * n])"));
  EXPECT_THAT(source_of("#plcuda_begin\noffsetof(T, v[offsetof(U, a) + offsetof(U, w[i])])"),
              HasSubstr("PLCUDA_OFFSETOF(T, v[offsetof(U, a) + PLCUDA_OFFSETOF(U, w[i])])"));
}

TEST(Assembly, ReplacesAnOffsetofInAMacroWithParameters) {
  EXPECT_THAT(
      source_of("#plcuda_begin\n#define A offsetof(T, a)\n#define B(m) \\\n"
                "offsetof(T, m)\noffsetof(T, b)"),
      HasSubstr("A offsetof(T, a)\n#define B(m) \\\nPLCUDA_OFFSETOF(T, m)\noffsetof(T, b)"));
}

// In quadratic time each of these would take many minutes.
TEST(Assembly, ReadsLongLinesOnce) {
  const std::string uses = test::repeated("offsetof(", 300'000);
  EXPECT_EQ(source_of("#plcuda_begin\n" + uses + "[i]").size(),
            source_of("#plcuda_begin\n" + uses + "[1]").size() + 300'000 * strlen("PLCUDA_"));
  const std::string spaces(1 << 20, ' ');
  const std::string words = test::repeated("plcuda ", 200'000);
  EXPECT_THAT(source_of("#plcuda_begin\n" + spaces + words + "::x" + spaces),
              HasSubstr("plcuda/typed.h"));
}

TEST(Assembly, IncludesTheHalfTypeOnlyWhereItIsUsed) {
  EXPECT_THAT(source_of("#plcuda_begin\ncl_half h;"), HasSubstr("cuda_fp16.h"));
  EXPECT_THAT(source_of("#plcuda_begin\n// cl_half"), Not(HasSubstr("cuda_fp16.h")));
}

}  // namespace
}  // namespace plcuda::language
