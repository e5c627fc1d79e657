// What the TypeScript compiler finds in a folder: node tovio_symbols_oracle.cjs TYPESCRIPT FOLDER
// Prints {definitions: [[path, name, line, is a function]], uses: [[target, path, caller or null]]},
// where a target or a caller is an index into the definitions.
const path = require("path");
const ts = require(process.argv[2]);

const root = process.argv[3];
const files = ts.sys.readDirectory(root, [".ts", ".tsx"]);
const options = { strict: true, target: ts.ScriptTarget.ES2022, module: ts.ModuleKind.Preserve, types: [] };
const service = ts.createLanguageService({
  ...ts.sys,
  useCaseSensitiveFileNames: () => true,
  getScriptFileNames: () => files,
  getScriptVersion: () => "1",
  getScriptSnapshot: (file) => ts.ScriptSnapshot.fromString(ts.sys.readFile(file) ?? ""),
  getCompilationSettings: () => options,
  getDefaultLibFileName: ts.getDefaultLibFilePath,
});
const checker = service.getProgram().getTypeChecker();

const holdsFunction = (node) => node.initializer && (ts.isArrowFunction(node.initializer) || ts.isFunctionExpression(node.initializer));
const isFunction = (node) =>
  ts.isFunctionDeclaration(node) || ts.isMethodDeclaration(node) || ts.isMethodSignature(node) || ts.isAccessor(node) ||
  ((ts.isVariableDeclaration(node) || ts.isPropertyDeclaration(node) || ts.isPropertyAssignment(node)) && holdsFunction(node));
const isOtherDefinition = (node) =>
  ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node) ||
  ts.isEnumDeclaration(node) || ts.isEnumMember(node) || ts.isModuleDeclaration(node) || ts.isPropertyDeclaration(node) ||
  (ts.isPropertySignature(node) && ts.isInterfaceDeclaration(node.parent)) ||
  (ts.isVariableDeclaration(node) && ts.isIdentifier(node.name) && ts.isSourceFile(node.parent.parent.parent));

const definitions = [];
const numbers = new Map();
const mentions = [];
for (const file of files) {
  const source = service.getProgram().getSourceFile(file);
  const relative = path.relative(root, file).replaceAll("\\", "/");
  const visit = (node, caller) => {
    if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) return;
    const name = ts.isConstructorDeclaration(node) ? node.getChildren().find((child) => child.getText() === "constructor") : node.name;
    if (name && (isFunction(node) || isOtherDefinition(node) || ts.isConstructorDeclaration(node))) {
      const line = source.getLineAndCharacterOfPosition(name.getStart()).line + 1;
      caller = definitions.push([relative, name.text ?? name.getText(), line, Boolean(isFunction(node))]) - 1;
      numbers.set(node, caller);
    }
    const isDeclared = node.parent?.name === node && !ts.isPropertyAccessExpression(node.parent) && !ts.isShorthandPropertyAssignment(node.parent);
    if (ts.isMemberName(node) && !isDeclared) mentions.push([node, relative, caller]);
    ts.forEachChild(node, (child) => visit(child, caller));
  };
  visit(source, null);
}

const uses = mentions.flatMap(([node, relative, caller]) => {
  let symbol = ts.isShorthandPropertyAssignment(node.parent) ? checker.getShorthandAssignmentValueSymbol(node.parent) : checker.getSymbolAtLocation(node);
  if (symbol?.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
  return (symbol?.declarations ?? []).filter((found) => numbers.has(found)).map((found) => [numbers.get(found), relative, caller]);
});
console.log(JSON.stringify({ definitions, uses }));
