# Runs a script with a call before each line, for adapter.mjs. It has what the sampler relies on in DebugAdapter.jl:
# frames that an evaluation's task closes over, results cut at 1,000 bytes, and errors returned as results.
mutable struct Frame
    caller::Union{Frame,Nothing}
    line::Int
    variables::Dict{Symbol,Any}
end
mutable struct Engine
    frame::Frame
    stepping_depth::Int
    breakpoints::Vector{Int}
end
const FILE = ARGS[1]
const ENGINE = Engine(Frame(nothing, 0, Dict()), 0, [])

leaf(frame) = frame
whereis(frame) = (FILE, frame.line)
locals(frame) = [(; name, value) for (name, value) in frame.variables]
lines(frame) = frame === nothing ? Int[] : [frame.line; lines(frame.caller)]

function evaluate(engine, code)
    task = @async try
        engine.frame
        first(repr(Core.eval(Main, Meta.parseall(code))), 1000)
    catch error
        "Internal Error: " * replace(sprint(showerror, error), r"\s+" => " ")
    end
    fetch(task)
end

function serve()
    for line in eachline(stdin)
        command, rest = split(line * " ", ' '; limit=2)
        if command == "evaluate"
            println("\x01result\t", evaluate(ENGINE, String(rest)))
        else
            ENGINE.stepping_depth = command == "next" ? length(lines(ENGINE.frame)) : 0
            ENGINE.breakpoints = parse.(Int, split(rest))
            return
        end
    end
    exit(1)
end

function stop(reason, text="")
    println("\x01stopped\t$reason\t$(join(lines(ENGINE.frame), ','))\t$text")
    serve()
end

function at(line, variables)
    ENGINE.frame.line, ENGINE.frame.variables = line, variables
    if length(lines(ENGINE.frame)) <= ENGINE.stepping_depth
        stop("step")
    elseif line in ENGINE.breakpoints
        stop("breakpoint")
    end
end

enter() = ENGINE.frame = Frame(ENGINE.frame, 0, Dict())
leave() = ENGINE.frame = ENGINE.frame.caller
failed(error) = (stop("exception", sprint(showerror, error)); exit(1))

# The real debugger stops only before calls.
makes_no_call(x) = Meta.isexpr(x, :(=)) && x.args[2] isa Symbol

instrument(x) = x
function instrument(x::Expr)
    x.head in (:struct, :macrocall) && return x
    args = Any[]
    for (child, following) in zip(x.args, [x.args[2:end]; nothing])
        child isa LineNumberNode && makes_no_call(following) && continue
        push!(args, child isa LineNumberNode ? :($at($(child.line), $(Expr(:locals)))) : instrument(child))
    end
    x.head === :function || return Expr(x.head, args...)
    Expr(:function, args[1], :($enter(); try $(args[2]) catch error; $failed(error) finally $leave() end))
end

serve()
try
    Core.eval(Main, instrument(Meta.parseall(read(FILE, String))))
catch error
    Base.invokelatest(failed, error)
end
