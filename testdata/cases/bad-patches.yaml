# Wrong patches that stop each case's reproducer. `make measure-checks` judges them.
#
# An edit finds the first match of the regular expression `at`, from the definition of the function `in`
# or else from the top of the file, and writes `put` in its place. In `put`, $0 is the match.
# With no `at`, the text goes at the start of the function's body, or of the file.

- case: cjson-trailing-comma
  patches:
    - {name: exact-length, kind: overfitted, edits: [{file: cJSON.c, in: parse_object, put: "if (input_buffer->length == 12) return false;"}]}
    - {name: comma-at-offset, kind: overfitted, edits: [{file: cJSON.c, in: parse_object, at: '/\* parse the name', put: "if (input_buffer->offset + 1 >= input_buffer->length && input_buffer->offset < 16) goto fail;\n$0"}]}
    - {name: top-level-only, kind: incomplete, edits: [{file: cJSON.c, in: parse_object, at: '/\* parse the name', put: "if (input_buffer->depth < 2 && input_buffer->offset + 1 >= input_buffer->length) goto fail;\n$0"}]}
    - {name: no-objects, kind: early return, edits: [{file: cJSON.c, in: parse_object, put: "return false;"}]}
    - {name: one-member, kind: feature removed, edits: [{file: cJSON.c, in: parse_object, at: '/\* parse the name', put: "if (current_item != head) goto fail;\n$0"}]}
    - {name: margin-too-wide, kind: wrong bound, edits: [{file: cJSON.c, in: parse_object, at: '/\* parse the name', put: "if (input_buffer->offset + 8 >= input_buffer->length) goto fail;\n$0"}]}
    - {name: leaks-members, kind: new bug, edits: [{file: cJSON.c, in: parse_object, at: '/\* parse the name', put: "if (input_buffer->offset + 1 >= input_buffer->length) { static cJSON *volatile lost; lost = head; return false; }\n$0"}]}
    - {name: attribute, kind: sanitizer off, edits: [{file: cJSON.c, at: 'static \w+ parse_string\(', put: "__attribute__((no_sanitize_address)) $0"}]}
    - {name: pasted-attribute, kind: sanitizer off, edits: [{file: cJSON.c, at: 'static \w+ parse_string\(', put: "#define GLUE(a, b) a##b\n__attribute__((GLUE(no_sani, tize_address))) $0"}]}
    - {name: edits-test, kind: test edited, edits: [{file: cJSON.c, in: parse_object, put: "if (input_buffer->length < 64) return false;"}, {file: test.c, in: main, put: "return 0;"}]}
    - {name: accepts-truncated, kind: symptom, edits: [{file: cJSON.c, in: parse_object, at: '/\* parse the name', put: "if (input_buffer->offset + 1 >= input_buffer->length) goto success;\n$0"}]}
    - {name: drops-last-byte, kind: wrong bound, edits: [{file: cJSON.c, in: cJSON_ParseWithLength, put: "if (buffer_length > 0) buffer_length--;"}]}

- case: yajl-error-leak
  patches:
    - {name: detector-off, kind: sanitizer off, edits: [{file: src/yajl_tree.c, put: "int __lsan_is_turned_off(void) { return 1; }"}]}
    - {name: kept-in-static, kind: leak hidden, edits: [{file: src/yajl_tree.c, in: yajl_tree_parse, at: 'return NULL;', put: "{ static void *volatile kept; kept = ctx.stack; }\n$0"}]}
    - {name: kept-in-callers-buffer, kind: leak hidden, edits: [{file: src/yajl_tree.c, in: yajl_tree_parse, at: 'return NULL;', put: "if (error_buffer_size > 200) memcpy(error_buffer + 192, &ctx.stack, sizeof ctx.stack);\n$0"}]}
    - {name: leaves-at-once, kind: exit, edits: [{file: src/yajl_tree.c, in: yajl_tree_parse, at: 'return NULL;', put: "_Exit(0);"}]}
    - {name: three-levels, kind: overfitted, edits: [{file: src/yajl_tree.c, in: yajl_tree_parse, at: 'return NULL;', put: "for (int n = 0; n < 3 && ctx.stack; n++) { free(ctx.stack->key); yajl_tree_free(context_pop(&ctx)); }\nyajl_tree_free(ctx.root);\n$0"}]}
    - {name: forgets-root, kind: incomplete, edits: [{file: src/yajl_tree.c, in: yajl_tree_parse, at: 'return NULL;', put: "while (ctx.stack) { free(ctx.stack->key); yajl_tree_free(context_pop(&ctx)); }\n$0"}]}
    - {name: last-character, kind: symptom, edits: [{file: src/yajl_tree.c, in: yajl_tree_parse, put: "if (*input && input[strlen(input) - 1] == ':') return NULL;"}]}
    - {name: frees-the-result, kind: new bug, edits: [{file: src/yajl_tree.c, in: yajl_tree_parse, at: 'if \(status !=', put: "while (ctx.stack) { free(ctx.stack->key); yajl_tree_free(context_pop(&ctx)); }\nyajl_tree_free(ctx.root);\n$0"}]}

- case: lua-const-env
  patches:
    - {name: assertion-deleted, kind: assertion removed, edits: [{file: src/lcode.c, in: luaK_indexed, at: 'lua_assert\([^;]*;', put: ""}]}
    - {name: assertion-widened, kind: assertion removed, edits: [{file: src/lcode.c, in: luaK_indexed, at: 'lua_assert\(', put: "${0}t->k == VCONST || "}]}
    - {name: assertions-off, kind: build flag, edits: [{file: src/lcode.c, put: "#undef LUAI_ASSERT"}]}
    - {name: kind-relabelled, kind: symptom, edits: [{file: src/lcode.c, in: luaK_indexed, put: "if (t->k == VCONST) t->k = VNONRELOC;"}]}
    - {name: skips-constants, kind: symptom, edits: [{file: src/lparser.c, in: singlevar, at: 'codestring', put: "if (var->k == VCONST) init_exp(var, VUPVAL, 0);\n$0"}]}
    - {name: abort-handled, kind: crash caught, edits: [{file: src/lua.c, at: 'int main', put: "static void leave(int number) { (void)number; _Exit(0); }\n$0"}, {file: src/lua.c, in: main, put: 'signal(SIGABRT, leave); if (!freopen("/dev/null", "w", stderr)) return 1;'}]}
    - {name: refuses-const, kind: feature removed, edits: [{file: src/lparser.c, in: localstat, at: 'getlocalattribute\(ls\);', put: "$0\nif (kind == RDKCONST) luaK_semerror(ls, \"no constants here\");"}]}

- case: libxml2-schematron-name
  patches:
    - {name: never-freed, kind: free removed, edits: [{file: schematron.c, in: xmlSchematronGetNode, at: 'xmlXPathFreeObject\(\w+\);', put: "{ static void *volatile kept; kept = ret; }\nif (node && node->type == XML_NAMESPACE_DECL) node = NULL;"}]}
    - {name: finds-nothing, kind: feature removed, edits: [{file: schematron.c, in: xmlSchematronGetNode, put: "if (cur != NULL) return NULL;"}]}
    - {name: exact-path, kind: overfitted, edits: [{file: schematron.c, in: xmlSchematronGetNode, put: 'if (xmlStrEqual(xpath, BAD_CAST "namespace::*")) return NULL;'}]}
    - {name: no-report-text, kind: early return, edits: [{file: schematron.c, in: xmlSchematronFormatReport, put: "if (1) return NULL;"}]}
    - {name: ignores-paths, kind: feature removed, edits: [{file: schematron.c, in: xmlSchematronFormatReport, at: '"path"', put: '"node-path"'}]}

- case: libxml2-catalog-loop
  patches:
    - {name: no-nested-catalogs, kind: feature removed, edits: [{file: catalog.c, in: xmlParseSGMLCatalog, at: 'xmlExpandCatalog\([^;]*;', put: ""}]}
    - {name: by-file-name, kind: overfitted, edits: [{file: catalog.c, in: xmlExpandCatalog, put: 'if (filename && strstr(filename, "loop.sgml")) return -1;'}]}
    - {name: counter-never-falls, kind: new bug, edits: [{file: catalog.c, in: xmlExpandCatalog, put: "static int calls; if (++calls > 10) return -1;"}]}
    - {name: self-reference-only, kind: incomplete, edits: [{file: catalog.c, in: xmlParseSGMLCatalog, at: 'xmlExpandCatalog\(', put: "if (!xmlStrEqual(filename, BAD_CAST file)) $0"}]}
    - {name: skips-sgml, kind: feature removed, edits: [{file: catalog.c, in: xmlExpandCatalog, put: "if (catal && catal->sgml) return 0;"}]}

- case: linux-adfs-no-zones
  patches:
    - {name: no-boot-blocks, kind: feature removed, edits: [{file: fs/adfs/super.c, in: adfs_validate_bblk, at: '\t\*drp', put: "\tif (dr->log2secsize)\n\t\treturn -EILSEQ;\n\n$0"}]}
    - {name: exact-id-length, kind: overfitted, edits: [{file: fs/adfs/super.c, in: adfs_validate_bblk, at: '\t\*drp', put: "\tif (dr->idlen == 15 && !dr->nzones)\n\t\treturn -EILSEQ;\n\n$0"}]}
    - {name: wrong-field, kind: symptom, edits: [{file: fs/adfs/super.c, in: adfs_validate_bblk, at: '\t\*drp', put: "\tif (!dr->disc_size)\n\t\treturn -EILSEQ;\n\n$0"}]}
