import { join } from "node:path";
import { root } from "../support/programs";
import { testCases } from "../support/scanCases";

testCases(join(root, "test/corpus"));
