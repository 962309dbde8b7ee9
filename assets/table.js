// Functions that the co-cluster table's column definitions name.
window.dashAgGridFunctions = {
  swatch: ({ data }) => ({ boxShadow: `inset 7px 0 0 ${data.colour}` }),
};
