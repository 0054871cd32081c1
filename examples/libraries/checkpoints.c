/* A stand-in for a native solver that borrows tensors through DLPack, and may forget to give them back. */
#include <Python.h>

/* The end of DLPack's DLManagedTensor, after its 48-byte description of the tensor. */
typedef struct Borrowed {
  char description[48];
  void *context;
  void (*give_back)(struct Borrowed *);
} Borrowed;

static Borrowed **stored;
static size_t count;

static PyObject *store(PyObject *module, PyObject *capsule) {
  Borrowed *tensor = PyCapsule_GetPointer(capsule, "dltensor");
  if (!tensor) return NULL;
  Borrowed **larger = realloc(stored, (count + 1) * sizeof *stored);
  if (!larger) return PyErr_NoMemory();
  stored = larger;
  stored[count++] = tensor;
  PyCapsule_SetName(capsule, "used_dltensor");
  Py_RETURN_NONE;
}

static PyObject *release(PyObject *module, PyObject *unused) {
  while (count) {
    Borrowed *tensor = stored[--count];
    tensor->give_back(tensor);
  }
  Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"store", store, METH_O}, {"release", release, METH_NOARGS}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "checkpoints", NULL, -1, methods};

PyMODINIT_FUNC PyInit_checkpoints(void) { return PyModule_Create(&definition); }
