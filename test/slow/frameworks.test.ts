import { program } from "../support/programs";
import { testCases } from "../support/scanCases";

testCases(program("frameworks"));
