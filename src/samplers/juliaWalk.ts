/**
 * The module that the Julia sampler evaluates in the program, once. Julia's own heap counter is of no use at a stop:
 * the debugger interprets and compiles on the same heap, by megabytes a step. So this walks from the variables. It
 * calls none of the program's methods, collects nothing, and keeps nothing alive.
 */
export const JULIA_WALK = String.raw`
isdefined(Main, Symbol("#memstep")) || @eval module var"#memstep"

Base.Experimental.@optlevel 1
const MOST_OBJECTS = 2_000_000
const MOST_HOLDERS = 12
const SMALLEST_FOLLOWED = 1024
const PAGE = 900

# Code, and objects through which the debugger or the whole runtime could be reached.
const Opaque = Union{Module,Type,Symbol,Task,WeakRef,Method,Core.MethodInstance,Core.CodeInfo,Core.TypeName,Core.SimpleVector,Base.LibuvStream,Base.GenericCondition,ReentrantLock}
const Storage = isdefined(Core, :GenericMemory) ? Core.Memory : Array

typename(@nospecialize x) = nameof(typeof(x))
field(@nospecialize(x), name) = hasfield(typeof(x), name) && isdefined(x, name) ? getfield(x, name) : nothing

check_count(count) = count > MOST_OBJECTS && error("the program's variables reach over two million objects, too many to count at each stop.")

# Before Julia 1.11, a reshaped array shares its data with another through no field.
identity_of(@nospecialize x) = Storage === Array && x isa Array ? Ptr{Cvoid}(pointer(x)) : x

function children!(queue::Vector{Any}, @nospecialize x)
    if x isa Storage
        (isbitstype(eltype(x)) || Base.isbitsunion(eltype(x))) && return
        check_count(length(x))
        for index in 1:length(x)::Int
            isassigned(x, index) && push!(queue, x[index])
        end
    else
        for index in 1:nfields(x)
            isdefined(x, index) && push!(queue, getfield(x, index))
        end
    end
end

# DebugAdapter.jl offers no way to list a frame's variables. The task that runs an evaluation, though, closes over
# the session, which holds the frame. Seen on DebugAdapter 3.0.
function innermost_frame()
    level, seen = Any[current_task().code], IdDict{Any,Nothing}()
    for _ in 1:10
        next = Any[]
        for x in level
            (x isa Opaque || x isa Channel || haskey(seen, x)) && continue
            seen[x] = nothing
            frame = field(x, :frame)
            typename(frame) === :Frame && return parentmodule(typeof(frame)).leaf(frame)
            length(seen) < 5000 && children!(next, x)
        end
        level = next
    end
end

struct Variable
    name::Symbol
    value::Any
    file::String # empty for a global
    line::Int
end

function globals!(variables, mod::Module)
    for name in names(mod; all=true)
        (Base.isidentifier(name) && !Base.isdeprecated(mod, name) && isdefined(mod, name)) || continue
        value = getfield(mod, name)
        if !(value isa Module)
            push!(variables, Variable(name, value, "", 0))
        elseif value !== mod && parentmodule(value) === mod && !startswith(String(nameof(value)), "VSCode") && value !== Core && value !== Base
            globals!(variables, value)
        end
    end
end

# Outermost first, so that an argument counts under the name that its caller gave it.
function variables_from(frame)
    variables = Variable[]
    while frame !== nothing
        interpreter = parentmodule(typeof(frame))
        file, line = something(interpreter.whereis(frame), ("?", 0))
        own = Variable[Variable(v.name, v.value, String(file), line) for v in interpreter.locals(frame) if Base.isidentifier(v.name)]
        prepend!(variables, own)
        frame = frame.caller
    end
    globals = Variable[]
    globals!(globals, Main)
    prepend!(variables, globals)
end

# CUDA.jl keeps its counters in CUDACore from version 6.
function cuda_pool_bytes()
    for mod in Base.loaded_modules_array()
        if nameof(mod) in (:CUDA, :CUDACore) && isdefined(mod, :alloc_stats)
            stats = getfield(mod, :alloc_stats)
            return Int(stats.alloc_bytes - stats.free_bytes)
        end
    end
end

# For the blocks that an earlier walk saw: a reference that does not keep one alive, its size, and that walk's number.
const heap_blocks = Dict{UInt,Tuple{WeakRef,Int,Int}}()
const cuda_blocks = Dict{UInt,Tuple{WeakRef,Int,Int}}()

function first_seen!(blocks, @nospecialize(x), bytes::Int, number::Int)
    key = objectid(x)
    known = get(blocks, key, nothing)
    known !== nothing && known[1].value === x && return known[3]
    blocks[key] = (WeakRef(x), bytes, number)
    number
end

# The bytes that one variable adds on the heap and on the GPU, each by the walk that first saw them.
function walk!(seen::IdDict{Any,Nothing}, @nospecialize(root), number::Int)
    heap, cuda, queue = Dict{Int,Int}(), Dict{Int,Int}(), Any[root]
    while !isempty(queue)
        x = pop!(queue)
        (x isa Opaque || isbits(x)) && continue
        if ismutable(x)
            haskey(seen, identity_of(x)) && continue
            seen[identity_of(x)] = nothing
            check_count(length(seen))
        end
        name = typename(x)
        name === :DataRef && field(x, :freed) === true && continue
        size = name === :Managed ? field(field(x, :mem), :bytesize) : nothing
        if size isa Int
            born = first_seen!(cuda_blocks, x, size, number)
            cuda[born] = get(cuda, born, 0) + size
            continue
        end
        # An array's header is left out, so that its figure is that of its elements.
        bytes = x isa Storage || (ismutable(x) && !(x isa Array)) ? Core.sizeof(x)::Int : 0
        born = x isa Storage && bytes >= SMALLEST_FOLLOWED ? first_seen!(heap_blocks, x, bytes, number) : 0
        heap[born] = get(heap, born, 0) + bytes
        children!(queue, x)
    end
    heap, cuda
end

function heap_garbage_bytes(seen)
    bytes = 0
    for blocks in (heap_blocks, cuda_blocks)
        filter!(block -> block.second[1].value !== nothing, blocks)
    end
    for (reference, size, _) in values(heap_blocks)
        haskey(seen, identity_of(reference.value)) || (bytes += size)
    end
    bytes
end

struct Store
    name::Symbol
    line::Int
    # "makes" assigns a new value, "aliases" another variable's, and "adds" puts something into the variable.
    kind::Symbol
    function_lines::Base.RefValue{UnitRange{Int}}
end

root_name(@nospecialize x) = x isa Symbol ? x : Meta.isexpr(x, (:ref, :., :(::))) ? root_name(x.args[1]) : nothing
is_function(x::Expr) = x.head === :function || (x.head === :(=) && Meta.isexpr(x.args[1], (:call, :where)))

function stores!(stores, @nospecialize(x), line::Int, lines)
    x isa LineNumberNode && return x.line
    x isa Expr || return line
    first_line, is_new_scope = line, is_function(x)
    if is_new_scope
        lines = Ref(0:0)
    elseif x.head in (:(=), :+=, :-=, :*=, :/=)
        target, value = x.args
        for each in (Meta.isexpr(target, :tuple) ? target.args : Any[target])
            kind = Meta.isexpr(each, (:ref, :.)) ? :adds : value isa Symbol || Meta.isexpr(value, :.) && value.args[2] isa QuoteNode ? :aliases : :makes
            root_name(each) === nothing || push!(stores, Store(root_name(each), line, kind, lines))
        end
    elseif x.head === :call && length(x.args) > 2 && x.args[1] in (:push!, :pushfirst!, :append!, :insert!, :setindex!, :get!)
        root_name(x.args[2]) === nothing || push!(stores, Store(root_name(x.args[2]), line, :adds, lines))
    end
    for child in x.args
        line = stores!(stores, child, line, lines)
    end
    is_new_scope && (lines[] = first_line:line+1)
    line
end

const stores_by_file = Dict{String,Vector{Store}}()

function read_stores!(file::String)
    haskey(stores_by_file, file) && return
    stores = stores_by_file[file] = Store[]
    isfile(file) && stores!(stores, Meta.parseall(read(file, String)), 1, Ref(0:0))
end

# The only line that puts anything in the variable, or nothing when there are several.
function stored_at(variable::Variable)
    found = Tuple{String,Store}[]
    for (file, stores) in stores_by_file, store in stores
        store.name === variable.name && push!(found, (file, store))
    end
    in_function((_, store)) = store.function_lines[] != 0:0
    around = filter(each -> each[1] == variable.file && variable.line in each[2].function_lines[], found)
    is_local = any(((_, store),) -> variable.line in store.function_lines[], ((variable.file, each) for each in get(stores_by_file, variable.file, Store[])))
    found = is_local ? around : filter(each -> !in_function(each) || each[2].kind === :adds, found)
    is_container = !(variable.value isa AbstractArray && isbitstype(eltype(variable.value)))
    adding = filter(each -> each[2].kind === :adds, found)
    found = is_container && !isempty(adding) ? adding : filter(each -> each[2].kind !== :adds, found)
    places = unique!(Tuple{String,Int}[(file, store.line) for (file, store) in found])
    length(places) == 1 && found[1][2].kind !== :aliases ? places[1] : nothing
end

json(text::String) = '"' * join(c in ('"', '\\') || c < ' ' ? "\\u" * string(UInt32(c); base=16, pad=4) : string(c) for c in text) * '"'

function holder_json(device::String, variable::Variable, by_walk::Dict{Int,Int})
    bytes = sum(values(by_walk))
    most, born = findmax(by_walk)
    place = stored_at(variable)
    stored = place === nothing ? "null" : """{"file":$(json(place[1])),"line":$(place[2])}"""
    """{"device":"$device","name":$(json(String(variable.name))),"bytes":$bytes,"firstSeen":$(2most > bytes ? born : 0),"storedAt":$stored}"""
end

const answer = Ref("")
page(from::Int) = answer[][from+1:min(end, from + PAGE)] * (from + PAGE < length(answer[]) ? "+" : "")

function sample(number::Int, files_in_hex::String)
    # An earlier session in the same REPL numbered its walks from 1 too.
    number == 1 && foreach(empty!, (heap_blocks, cuda_blocks, stores_by_file))
    foreach(file -> read_stores!(String(file)), split(String(hex2bytes(files_in_hex)), '\n'))
    frame, seen = innermost_frame(), IdDict{Any,Nothing}()
    variables = variables_from(frame)
    walked = [walk!(seen, variable.value, number) for variable in variables]
    devices, holders = String[], String[]
    for (side, device, pool) in ((2, "cuda", cuda_pool_bytes()), (1, "heap", 0))
        pool === nothing && continue
        sizes = Int[sum(values(each[side]); init=0) for each in walked]
        garbage = device == "heap" ? heap_garbage_bytes(seen) : max(0, pool - sum(sizes))
        push!(devices, """{"device":"$device","allocatedBytes":$(sum(sizes)),"garbageBytes":$garbage}""")
        for index in first(sortperm(sizes; rev=true), MOST_HOLDERS)
            sizes[index] > 0 && push!(holders, holder_json(device, variables[index], walked[index][side]))
        end
    end
    answer[] = bytes2hex(Vector{UInt8}("""{"devices":[$(join(devices, ','))],"holders":[$(join(holders, ','))],"sawLocals":$(frame !== nothing)}"""))
    page(0)
end

end
`;
