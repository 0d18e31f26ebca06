model_names: my-model
endpoint: {type: chat}
