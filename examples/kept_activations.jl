# A training loop that keeps each batch's activations, when it meant to keep their mean.
function train(weights, history)
    for step in 1:40
        batch = rand(Float32, 256, 1024)
        hidden = tanh.(weights * batch)
        weights .-= 1.0f-5 .* (hidden * batch')
        push!(history, hidden)
    end
end

weights = rand(Float32, 512, 256)
history = []
train(weights, history)
println("kept ", length(history))
