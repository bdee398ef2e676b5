on: {workflow_call: {inputs: {after: {type: string}}}}
jobs:
  probe:
    name: after ${{ inputs.after }}
    runs-on: linux
